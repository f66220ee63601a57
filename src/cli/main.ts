#!/usr/bin/env node
import { bundleFor, loadBundle } from './bundle.js';
import type * as Cli from './execute.js';

const bundle = bundleFor(process.argv.slice(2));
const { execute } = bundle ? loadBundle<typeof Cli>(bundle) : await import('./execute.js');
await execute();
