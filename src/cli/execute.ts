import { CommanderError } from 'commander';
import { tmpdir } from 'node:os';
import { explainFullDisk, fullDiskError, isOutOfSpace } from '../full-disk.js';
import { tidegateHome } from '../home.js';
import { EXIT, handleOutputErrors, printAside, printFailure } from './output.js';
import { createProgram } from './program.js';

const EXIT_WITHIN_MS = 1000;

/** Runs the command line of this process, and sets its exit code. */
export async function execute(): Promise<void> {
  process.stdout.once('error', (error) => {
    if (isOutOfSpace(error)) printAside(fullDiskError('the output').message);
  });
  handleOutputErrors();
  try {
    await createProgram().parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput;
    else printFailure(explainFullDisk(error, [tidegateHome(), tmpdir()]));
    // Temporal's runtime keeps the process alive if no worker came to use it.
    setTimeout(() => process.exit(), EXIT_WITHIN_MS).unref();
  }
}
