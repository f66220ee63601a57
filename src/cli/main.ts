#!/usr/bin/env node
import { bundleFor, commandIn, loadBundle } from './bundle.js';
import type * as Cli from './execute.js';

const args = process.argv.slice(2);
const bundle = bundleFor(args);
const { execute } = bundle ? (loadBundle(bundle, commandIn(args)) as typeof Cli) : await import('./execute.js');
await execute();
