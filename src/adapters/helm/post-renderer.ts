import { delimiter, join } from 'node:path';
import { writePrivateFile } from '../private-file.js';
import type { Target } from './target.js';

const PLUGIN = 'tidegate-post-renderer';

/** Helm splits a plugin's command at spaces before it expands variables, so the program comes in one. */
const PLUGIN_MANIFEST = JSON.stringify({
  apiVersion: 'v1',
  type: 'postrenderer/v1',
  name: PLUGIN,
  version: '1.0.0',
  runtime: 'subprocess',
  runtimeConfig: { platformCommand: [{ command: '${TIDEGATE_POST_RENDERER}' }] },
});

/** A target with a post-renderer. Helm 3 takes a program; Helm 4 takes only a plugin, so one is written that runs it. */
export async function withPostRenderer(
  { flags, env }: Target,
  [program = '', ...args]: readonly string[],
  { major, home }: { major: number; home: string },
): Promise<Target> {
  const argFlags = args.map((arg) => `--post-renderer-args=${arg}`);
  if (major < 4) return { flags: [...flags, `--post-renderer=${program}`, ...argFlags], env };
  const plugins = join(home, 'helm', 'plugins');
  await writePrivateFile(join(plugins, PLUGIN, 'plugin.yaml'), PLUGIN_MANIFEST);
  const folders = [plugins, env.HELM_PLUGINS].filter(Boolean).join(delimiter);
  return {
    flags: [...flags, `--post-renderer=${PLUGIN}`, ...argFlags],
    env: { ...env, HELM_PLUGINS: folders, TIDEGATE_POST_RENDERER: program },
  };
}
