// A kind of step that only the tests register: `touch: {files: [...]}` creates each file, one unit each.
// This is its schema and its backend; workflow.ts has its driver and its unit.
import { Context } from '@temporalio/activity';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { text } from '../../../src/plan/schema/fields.js';
import { block, list } from '../../../src/plan/schema/structure.js';
import { TidegateError } from '../../../src/protocol/errors.js';

export const touchKind = {
  schema: block({ files: list(text) }),
  description: 'Creates files.',
  target: ({ touch }) => touch,
};

const missingIn = (step) => step.touch.files.filter((file) => !existsSync(file));

export const touchBackend = () => ({
  check: async ({ step }) => ({ total: missingIn(step).length }),
  observeResult: async ({ step }) => ({ caveats: missingIn(step).map((file) => `${file} does not exist`) }),
  secrets: async () => [],
  timeoutMs: () => 60_000,
  contextOf: () => ({}),
});

export const touchActivities = (deps) => ({
  pinFiles: async (step) => ({ kind: 'touch', files: missingIn(step), notes: [] }),
  async precheckFiles({ known }) {
    // Its result never changes, so a watch lasts until it is cancelled.
    if (known !== undefined) await Context.current().cancelled;
    return { obstacles: [], digest: '' };
  },
  async touch(unit) {
    await deps.permits.require(unit, 'start');
    await writeFile(unit.file, '').catch(({ code }) => Promise.reject(new TidegateError(`${code}; create its folder`)));
  },
});
