import { Policy } from '../../src/adapters/policy.js';
import { readPolicyText } from '../../src/plan/policy/file.js';

export function policyText(spec) {
  return JSON.stringify({ apiVersion: 'tidegate/v1', kind: 'WorkerPolicy', spec }, undefined, 2);
}

export function policyFrom(text: string, folder = '/etc/tidegate'): Policy {
  return new Policy({ file: readPolicyText({ name: 'policy.yaml', text }, folder) });
}

export function policyOf(spec): Policy {
  return policyFrom(policyText(spec));
}
