const BAR_WIDTH = 20;
const FRAME_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

export interface Progress {
  update(bytes: number, totalBytes: number): void;
  end(outcome: 'done' | 'failed'): void;
}

type Output = Pick<NodeJS.WriteStream, 'write' | 'isTTY' | 'columns'>;

/** A bar on a terminal, which sweeps while the size is unknown; a line at each end elsewhere. */
export function showProgress(title: string, output: Output): Progress {
  const began = Date.now();
  let size = { bytes: 0, totalBytes: NaN };

  function draw(): void {
    const { bytes, totalBytes } = size;
    const elapsed = Date.now() - began;
    const state =
      totalBytes > 0
        ? `[${filled(bytes / totalBytes)}] ${megabytes(bytes)}/${megabytes(totalBytes)} MB`
        : `[${sweeping(elapsed)}] ${Math.round(elapsed / 1000)}s`;
    output.write(CLEAR_LINE + `${title} ${state}`.slice(0, (output.columns || 80) - 1));
  }

  const timer = output.isTTY ? setInterval(draw, FRAME_MS) : undefined;
  if (!timer) output.write(`${title}...\n`);
  return {
    update(bytes, totalBytes) {
      size = { bytes, totalBytes };
    },
    end(outcome) {
      clearInterval(timer);
      output.write(`${timer ? CLEAR_LINE : ''}${title}: ${outcome}\n`);
    },
  };
}

function filled(fraction: number): string {
  return '#'.repeat(Math.round(Math.min(fraction, 1) * BAR_WIDTH)).padEnd(BAR_WIDTH);
}

function sweeping(elapsedMs: number): string {
  return `${' '.repeat(Math.floor(elapsedMs / FRAME_MS) % (BAR_WIDTH - 2))}###`.padEnd(BAR_WIDTH);
}

function megabytes(bytes: number): number {
  return Math.round(bytes / 1e6);
}
