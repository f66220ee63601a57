#!/usr/bin/env node
import { createRequire } from 'node:module';
import { bundleFor, fileOf } from './bundle.js';
import type * as Cli from './execute.js';

const bundle = bundleFor(process.argv.slice(2));
const { execute } = bundle
  ? (createRequire(import.meta.url)(fileOf(bundle)) as typeof Cli)
  : await import('./execute.js');
await execute();
