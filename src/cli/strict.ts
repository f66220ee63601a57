import { Option } from 'commander';
import type { PlanStatus } from '../protocol/status.js';
import { EXIT, printAside } from './output.js';

export function strictOption(): Option {
  return new Option('--strict', 'exit 1 if it has succeeded with a caveat, such as a skipped node');
}

export function failOnCaveats({ name, phase, caveats = [] }: PlanStatus): void {
  if (phase !== 'Succeeded' || caveats.length === 0) return;
  process.exitCode = EXIT.failed;
  printAside(`${name} has succeeded, but ${caveats.join('; ')}`);
}
