import type { Preview } from '../preview/report.js';
import { text } from './markdown.js';
import { previewMarkdown } from './preview-page.js';

/** GitHub takes 65,536 characters. */
const MAX_LENGTH = 60_000;

/** The text of a hop's pull request: what to do with it, and then the hop's preview. */
export function pullRequestText(preview: Preview, now: Date): string {
  const lead =
    `Tidegate opened this for plan ${text(preview.name)}. **Review it, but do not merge it:** Tidegate merges it once ` +
    'it is approved, its checks have passed and the gate is open. Closing it halts the plan.';
  // What would wait, and until when, will have changed by the time of the review.
  const warnings = preview.warnings.filter(({ kind }) => kind !== 'wait');
  const lasting = { ...preview, warnings, windows: [], steps: preview.steps.map((it) => ({ ...it, isPinned: true })) };
  const whole = `${lead}\n\n${previewMarkdown(lasting, now)}`;
  if (whole.length <= MAX_LENGTH) return whole;
  return `${whole.slice(0, whole.lastIndexOf('\n', MAX_LENGTH))}\n\nThe rest is left out. \`tidegate preview\` shows all.`;
}
