import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** The live processes whose working directory is in the folder, even if that has been deleted. */
export function processesIn(folder: string): { pid: number; argv: string[] }[] {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      if (!readlinkSync(`/proc/${pid}/cwd`).startsWith(folder)) return [];
      return [{ pid: Number(pid), argv: readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0') }];
    } catch {
      return [];
    }
  });
}
