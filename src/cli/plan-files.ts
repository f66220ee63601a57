import type { LoadedPlanOrFleet } from '../plan/file.js';
import type { InputError } from '../plan/validation.js';
import type { NamedText } from '../plan/yaml/text.js';
import { UsageError } from '../protocol/errors.js';

// The files of a command that takes many.

export interface PlanFile extends LoadedPlanOrFleet {
  file: string;
}

export interface FaultyFile {
  file: string;
  error: UsageError;
}

/** Everything that is wrong with some files. `-o json` shows `errors`, as it does for one. */
export class InvalidFiles extends UsageError {
  readonly errors: InputError[];

  constructor(faulty: FaultyFile[], conclusion: string) {
    super([...faulty.map(({ error }) => error.message), conclusion].join('\n'));
    this.errors = faulty.flatMap(errorsOf);
  }
}

/**
 * Reads every file, whatever is wrong with those before it. One that repeats a plan's name is faulty. `readOther` may take
 * a file that is no plan.
 */
export async function readPlanFiles<Other = never>(
  files: string[],
  readOther?: (source: NamedText, folder: string) => Other | undefined,
): Promise<(PlanFile | FaultyFile | (Other & { file: string }))[]> {
  const { readPlanOrFleetText, readPlanSource } = await import('../plan/file.js');
  const fileByName = new Map<string, string>();
  async function read(file: string): Promise<PlanFile | (Other & { file: string })> {
    const { source, folder } = await readPlanSource(file);
    const taken = readOther?.(source, folder);
    if (taken) return { ...taken, file };
    const loaded = readPlanOrFleetText(source, folder);
    const { name } = loaded.plan;
    const other = fileByName.get(name);
    if (other !== undefined)
      throw new UsageError(
        `${shown(file)}: metadata.name: ${name} is also the name in ${other}. Give each plan its own.`,
      );
    fileByName.set(name, shown(file));
    return { ...loaded, file };
  }
  const results: (PlanFile | FaultyFile | (Other & { file: string }))[] = [];
  for (const file of files) {
    const faulty = (error: unknown): FaultyFile => {
      if (error instanceof UsageError) return { file, error };
      throw error;
    };
    results.push(await read(file).catch(faulty));
  }
  return results;
}

export function isFaulty(read: { file: string }): read is FaultyFile {
  return 'error' in read;
}

export function errorsOf({ file, error }: FaultyFile): InputError[] {
  if ('errors' in error) return error.errors as InputError[];
  return [{ file: shown(file), message: error.message.replace(`${shown(file)}: `, '') }];
}

function shown(file: string): string {
  return file === '-' ? 'stdin' : file;
}
