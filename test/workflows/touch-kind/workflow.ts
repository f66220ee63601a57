import { boundedRetry } from '../../../src/workflows/activity-options.js';
import { activities, runUnit } from '../../../src/workflows/unit.js';

// The driver and the unit of the `touch` kind: see worker.ts.

const unitOf = (file) => file && `file/${file.split('/').at(-1)}`;

export const touchDriver = {
  subject: ({ touch }) => touch.files.join(),
  pin: (_run, _progress, step) => boundedRetry('List the files').pinFiles(step),
  onPinned: (_progress, { files }) => ({ summary: `${files.length} files`, next: unitOf(files[0]) }),
  target: () => undefined,
  counts: ({ pin, active, failures }) => ({ toCome: pin && pin.files.length - active.length - failures.length }),
  precheck: (_run, _progress, request) => ({ request, send: (activities, sent) => activities.precheckFiles(sent) }),
  startUnit({ pin: { files } }, _unit, input) {
    const [file] = files;
    return { workflowType: 'touchFile', workflowId: `file/${file}`, title: file, input: { ...input, file } };
  },
  onUnitEnded(_run, { pin: { files } }, _unit, { result }) {
    if (result === 'done') files.shift();
    return unitOf(files[0]);
  },
};

export function touchFile(unit) {
  return runUnit(unit, async () => {
    if (unit.step.before) await activities('Run the before hook').runHook({ unit, hook: 'before', isMarked: true });
    await activities('Touch').touch(unit);
  });
}
