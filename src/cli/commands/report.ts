import { Option, type Command } from 'commander';
import { writeFile } from 'node:fs/promises';
import type { RunChoice } from '../../client/runs.js';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { visible } from '../../protocol/text.js';
import { printResult, wantsJson } from '../output.js';
import { runOption, scopeOption, withSession } from '../session.js';

interface Options extends RunChoice {
  format?: 'html' | 'markdown';
  file?: string;
}

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('write a page for the change ticket: timeline, versions, time spent, audit trail')
    .argument('<name>', 'the plan')
    .addOption(
      new Option('--format <format>', 'default: html, or markdown for a file that ends in .md').choices([
        'html',
        'markdown',
      ]),
    )
    .option('--file <path>', 'where to write it (default: standard output, or NAME.html if that is a terminal)')
    .addOption(runOption())
    .addOption(scopeOption())
    .action(async (name: string, options: Options) => {
      const { buildReport } = await import('../../report/report.js');
      const { status, trail } = await withSession({ create: false }, ({ tidegate }) =>
        tidegate.readRun(name, { run: options.run, taskQueue: options.taskQueue }),
      );
      const report = buildReport(status, trail, Date.now());
      const isMarkdown =
        options.format === undefined ? /\.(md|markdown)$/i.test(options.file ?? '') : options.format === 'markdown';
      const render = isMarkdown
        ? (await import('../../report/markdown.js')).renderMarkdown
        : (await import('../../report/html.js')).renderHtml;

      const file =
        options.file ?? (process.stdout.isTTY && !isMarkdown && !wantsJson() ? `${status.name}.html` : undefined);
      if (file === undefined) return printResult(report, () => [render(report)]);
      // Only a file that was named is ever overwritten.
      await writeFile(file, `${render(report)}\n`, { flag: options.file === undefined ? 'wx' : 'w' }).catch(
        (error: unknown) => {
          throw new UsageError(`Cannot write ${file}: ${messageOf(error)}. Choose a path with --file.`);
        },
      );
      printResult({ file }, () => [visible(`Wrote ${file}.`)]);
    });
}
