/** The regular files of a repository, by their paths from its root. Links are left out, as Flux leaves them out. */
export interface FileStore {
  /** What messages call it. */
  title: string;
  paths: string[];
  sizeOf(path: string): number;
  read(paths: string[]): Promise<Buffer[]>;
}
