import { Option, type Command } from 'commander';
import { readListenAddress } from '../../listen.js';
import type { ChatConfig } from '../../protocol/grants.js';
import { onInterruption } from '../interruption.js';
import { outliveOutput } from '../output.js';
import { log } from '../server-log.js';
import { taskQueueOption, withSession } from '../session.js';

interface Options {
  listen: string;
  config?: string;
  taskQueue?: string;
}

const ENVIRONMENT = `
Set at least one secret:
  SLACK_SIGNING_SECRET     Slack, at POST /slack/events
  SLACK_APP_TOKEN          Slack, in Socket Mode
  MATTERMOST_TOKEN         Mattermost, at POST /mattermost/commands
  TIDEGATE_CHAT_KEYS       NAME:KEY,... for signed JSON, at POST /commands
Only those in TIDEGATE_CHAT_OPERATORS (slack:U123,mattermost:ID,api:NAME), or in a grant, may change anything.
TIDEGATE_SLASH_COMMAND names the slash command in hints, if it is not /tidegate.`;

export function addChatopsCommand(program: Command): void {
  program
    .command('chatops')
    .description('serve the controls to Slack, Mattermost and other bots')
    .option('--listen <host:port>', 'where to listen', '127.0.0.1:3000')
    .addOption(
      new Option('--config <file>', 'finer grants, and the plans that may be started').env('TIDEGATE_CHAT_CONFIG'),
    )
    .addOption(taskQueueOption())
    .addHelpText('after', ENVIRONMENT)
    .action(serve);
}

async function serve({ listen, config: file, taskQueue }: Options): Promise<void> {
  const address = readListenAddress(listen);
  const settings = (await import('../../chat/settings.js')).readSettings(process.env);
  const config: ChatConfig = file
    ? await (await import('../../plan/chat-config.js')).loadChatConfig(file)
    : { grants: [] };
  const { startChat } = await import('../../chat/index.js');
  const signal = onInterruption();
  outliveOutput();
  await withSession({ create: true }, async ({ tidegate, embedded }) => {
    const chat = await startChat({
      ...config,
      settings,
      address,
      signal,
      tidegate,
      taskQueue,
      log,
      loadPlan: async (path) => (await import('../../plan/file.js')).loadPlanOrFleet(path),
    });
    const temporal = embedded ? 'the embedded Temporal' : `Temporal at ${tidegate.target.connection.address}`;
    log(`Listening on ${chat.url} for ${[...chat.paths, '/healthz'].join(', ')}; using ${temporal}`);
    if (settings.operators.who.length + config.grants.length === 0)
      log('Nobody may change anything. To let someone, set TIDEGATE_CHAT_OPERATORS.');
    await chat.stopped;
  });
}
