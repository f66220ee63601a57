export type Scalar = string | number | boolean | null;

const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;

/**
 * An unquoted scalar as Helm and kubectl read it. That is YAML 1.1 as their Go library has it: `yes` is true and `0755`
 * is 493, but `22:00` and `2027-01-04` stay text.
 */
export function kubernetesScalar(text: string): Scalar {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (NOT_FINITE.test(text)) return NaN;
  const digits = /^[-+\d]/.test(text) ? text.replaceAll('_', '') : text;
  const [, sign, integer] = INTEGER.exec(digits) ?? [];
  if (integer) {
    const size = Number(integer.replace(/^0(?=\d)/, '0o'));
    if (size <= 2 ** 64) return sign === '-' ? 0 - size : size;
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

/** An unquoted scalar as a number or boolean only where that loses nothing of its spelling: `1.10` stays text. */
export function losslessScalar(text: string): Scalar {
  if (NULL.test(text)) return null;
  if (text === 'true' || text === 'false') return text === 'true';
  return /^(0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : text;
}
