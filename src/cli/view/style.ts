import { styleText } from 'node:util';
import type { Phase } from '../../protocol/status.js';

export type Colour = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan' | 'magenta';

export interface Style {
  paint: (colour: Colour, text: string) => string;
  /** Whether to draw bars. */
  isTerminal: boolean;
}

export const PLAIN: Style = { paint: (_colour, text) => text, isTerminal: false };

export function styleFor(stream: { isTTY?: boolean }, env: NodeJS.ProcessEnv = process.env): Style {
  if (!stream.isTTY || env.TERM === 'dumb') return PLAIN;
  if (env.NO_COLOR) return { ...PLAIN, isTerminal: true };
  return { paint: (colour, text) => styleText(colour, text, { validateStream: false }), isTerminal: true };
}

export const PHASE_COLOURS: Record<Phase, Colour> = {
  Running: 'cyan',
  Waiting: 'yellow',
  Suspended: 'magenta',
  Halted: 'red',
  Following: 'cyan',
  Succeeded: 'green',
  Aborted: 'red',
};
