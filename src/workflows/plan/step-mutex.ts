import type { StepProgress } from './state/fields.js';

/** A followed plan may have many steps at the gate, but only one at work: the others queue for their turn. */
export class StepMutex {
  private line: StepProgress[] = [];

  constructor(private readonly onTurn: (progress: StepProgress) => void) {}

  /** Joins the line, or leaves it. True when it is this step's turn. */
  claim(progress: StepProgress, isWanted: boolean): boolean {
    const [before] = this.line;
    if (!isWanted) this.line = this.line.filter((other) => other !== progress);
    else if (!this.line.includes(progress)) this.line.push(progress);
    const [first] = this.line;
    if (first && before === progress && first !== progress) this.onTurn(first);
    return first === progress;
  }
}
