// Stands in for `ssh NODE upgrade-to VERSION` in a plan's `command`: node-command.js URL TASK NODE [VERSION]
import { get } from 'node:http';
import { json } from 'node:stream/consumers';
import type { TaskResult } from './tasks.js';

const [url, task = '', node = '', version = process.env.TIDEGATE_VERSION ?? ''] = process.argv.slice(2);

get(`${url}?${new URLSearchParams({ task, node, version }).toString()}`, (response) => {
  void json(response).then((answer) => {
    const { exitCode, log } = answer as TaskResult;
    (exitCode === 0 ? console.log : console.error)(log);
    process.exitCode = exitCode;
  });
}).on('error', (error) => {
  console.error(`The sandbox does not answer: ${error.message}`);
  process.exitCode = 1;
});
