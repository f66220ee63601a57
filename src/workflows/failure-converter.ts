import { defaultFailureConverter, type FailureConverter } from '@temporalio/common';
import { ENCODES_FAILURES, failureConverter as encoding } from '../protocol/failure-converter.js';

/** With no keys, failures stay readable in the web UI. Both converters read both forms, so replay is the same. */
export const failureConverter: FailureConverter = ENCODES_FAILURES in globalThis ? encoding : defaultFailureConverter;
