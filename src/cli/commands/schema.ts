import type { Command } from 'commander';
import { printResult, toJson } from '../output.js';

export function addSchemaCommand(program: Command): void {
  program
    .command('schema')
    .description("print the plan's JSON Schema, for editors")
    .option('--policy', "print the worker policy's instead")
    .action(async ({ policy }: { policy?: boolean }) => {
      const schema = policy
        ? (await import('../../plan/policy/schema.js')).policyJsonSchema()
        : (await import('../../plan/schema/document.js')).planJsonSchema();
      printResult(schema, () => [toJson(schema, 2)]);
    });
}
