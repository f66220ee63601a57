// Stands in for ssh or a cloud's CLI in a plan's `command`: main.js URL ACTION [NODE [VERSION]] [OPTION]...
import { parseArgs } from 'node:util';
import { type CommandRequest, sendCommand } from './client.js';

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: {
    prefix: { type: 'string' },
    label: { type: 'string', multiple: true },
    'joins-after': { type: 'string' },
    replace: { type: 'boolean' },
    selector: { type: 'string' },
  },
});
const [url = '', action, node, version = process.env.TIDEGATE_VERSION] = positionals;
const { label: labels, 'joins-after': joinsAfter, ...options } = values;

const request = { action: action as CommandRequest['action'], node, version, labels, joinsAfter, ...options };
const { exitCode, log } = await sendCommand(url, request);
(exitCode === 0 ? console.log : console.error)(log);
process.exitCode = exitCode;
