import { isMapping } from '../../plan/json.js';
import type { Values } from '../../plan/model.js';
import type { Integers } from '../../protocol/steps/release.js';

/** From here on Go prints a float with an exponent. */
const FIRST_WITH_EXPONENT = 1e6;
const CREDENTIAL_KEY = /(pass(word|wd)?|pwd|secret|token|key)$/i;

export interface IntegerChoice {
  integers?: Integers;
  /** The deployed revision's manifest. */
  manifest?: string;
  /**
   * What came from Secrets. An integer reaches helm on its command line, so none of these becomes one, nor does a
   * number under a key such as `password`.
   */
  secrets: readonly string[];
}

/**
 * Values with a bigint for each whole number that helm is to get as an integer. Helm's records do not say whether a
 * number was one (`--set`) or a float (a file), and templates tell them apart: the float 20260314 prints as
 * `2.0260314e+07`. By default those that would print so are integers, unless the manifest has them so already.
 */
export function withIntegers(values: Values, { integers, manifest = '', secrets }: IntegerChoice): Values {
  function isInteger(number: number | bigint): boolean {
    if (integers === 'none' || secrets.includes(String(number))) return false;
    if (Math.abs(Number(number)) < FIRST_WITH_EXPONENT) return integers === 'all';
    return !manifest.includes(asGoPrintsIt(Number(number)));
  }
  function convert(value: unknown, key: string): unknown {
    if (Array.isArray(value)) return value.map((entry) => convert(entry, key));
    if (isMapping(value))
      return Object.fromEntries(Object.entries(value).map(([name, it]) => [name, convert(it, name)]));
    if (typeof value !== 'bigint' && (typeof value !== 'number' || !Number.isSafeInteger(value))) return value;
    return isInteger(value) && !CREDENTIAL_KEY.test(key) ? BigInt(value) : Number(value);
  }
  return convert(values, '') as Values;
}

/** A large float, as in `1.234567e+06`. */
export function asGoPrintsIt(number: number): string {
  return number.toExponential().replace(/e\+(\d)$/, 'e+0$1');
}
