import type { Command } from 'commander';
import { printResult, toJson } from '../output.js';

export function addSchemaCommand(program: Command): void {
  program
    .command('schema')
    .description("print the plan's JSON Schema, for editors")
    .action(async () => {
      const schema = (await import('../../plan/schema/document.js')).planJsonSchema();
      printResult(schema, () => [toJson(schema, 2)]);
    });
}
