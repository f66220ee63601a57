import { Option } from 'commander';

export function policyOption(description: string): Option {
  return new Option('--policy <file>', `${description} (default: TIDEGATE_POLICY)`);
}
