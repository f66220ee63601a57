import type { Command } from 'commander';
import type { RunChoice } from '../../client/runs.js';
import { visible } from '../../protocol/text.js';
import { printResult, wantsJson } from '../output.js';
import { formatOption, type PageOptions, wantsMarkdown, writePage } from '../page-file.js';
import { runOption, scopeOption, withSession } from '../session.js';

type Options = RunChoice & PageOptions;

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('write a page for the change ticket: timeline, versions, time spent, audit trail')
    .argument('<name>', 'the plan')
    .addOption(formatOption())
    .option('--file <path>', 'where to write it (default: standard output, or NAME.html if that is a terminal)')
    .addOption(runOption())
    .addOption(scopeOption())
    .action(async (name: string, options: Options) => {
      const { buildReport } = await import('../../report/report.js');
      const { status, trail } = await withSession({ create: false }, ({ tidegate }) =>
        tidegate.readRun(name, { run: options.run, taskQueue: options.taskQueue }),
      );
      const report = buildReport(status, trail, Date.now());
      const isMarkdown = wantsMarkdown(options);
      const render = isMarkdown
        ? (await import('../../report/markdown.js')).renderMarkdown
        : (await import('../../report/html.js')).renderHtml;

      const file =
        options.file ?? (process.stdout.isTTY && !isMarkdown && !wantsJson() ? `${status.name}.html` : undefined);
      if (file === undefined) return printResult(report, () => [render(report)]);
      await writePage(file, render(report), { isNamed: options.file !== undefined });
      printResult({ file }, () => [visible(`Wrote ${file}.`)]);
    });
}
