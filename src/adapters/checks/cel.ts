import { Environment } from '@marcbachmann/cel-js';
import { createContext, Script } from 'node:vm';
import { valueAt } from '../../plan/json.js';
import { oneLine } from '../redaction.js';

type Variables = Record<string, unknown>;

const EVALUATION_MS = 2000;
const STRINGS = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;
const FIELD_PATH = /(?<![\w.?])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*/g;
/** A state such as `HEALTH_WARN`. Anything longer, or with digits, may be a secret or differ on every look. */
const STATE_WORD = /^[A-Za-z][A-Za-z_ -]{0,23}$/;
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
};

const cel = new Environment({
  unlistedVariablesAreDyn: true,
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
});
// JSON has one kind of number, which CEL reads as a double. Without these, `spec.replicas - 1` would be an error.
for (const [operator, apply] of Object.entries(ARITHMETIC)) {
  const mixed = (a: number | bigint, b: number | bigint): number => apply(Number(a), Number(b));
  cel
    .registerOperator(`double ${operator} int: double`, mixed)
    .registerOperator(`int ${operator} double: double`, mixed);
}

// Only a script can be given a time limit, and `matches` can backtrack for ever.
const limited = { script: new Script('work()'), context: createContext() };

/** Why an expression is not true, as the end of a sentence. Undefined when it is. */
export function whyNotTrue(expr: string, variables: Variables, { showsValues = true } = {}): string | undefined {
  const subject = `\`${oneLine(expr, 120)}\``;
  let result: unknown;
  try {
    limited.context.work = (): unknown => cel.evaluate(expr, variables) as unknown;
    result = limited.script.runInContext(limited.context, { timeout: EVALUATION_MS });
  } catch (error) {
    return `${subject} cannot be judged: ${causeOf(error, expr)}`;
  } finally {
    limited.context.work = undefined;
  }
  if (result === true) return undefined;
  if (result !== false) return `${subject} is neither true nor false; write a comparison`;
  const states = showsValues ? statesIn(expr, variables) : [];
  return `${subject} is false${states.length > 0 ? ` (${states.join(', ')})` : ''}`;
}

/** The dotted paths that an expression reads, such as `status.phase`. */
export function pathsIn(expr: string): string[] {
  return [...new Set(expr.replace(STRINGS, '""').match(FIELD_PATH))];
}

function statesIn(expr: string, variables: Variables): string[] {
  const states = pathsIn(expr).flatMap((path) => {
    const value = valueAt(variables, path.split('.'));
    const isState = typeof value === 'boolean' || (typeof value === 'string' && STATE_WORD.test(value));
    return isState && !/secret|token|passw|key|cookie/i.test(path) ? `${path} is ${JSON.stringify(value)}` : [];
  });
  return states.slice(0, 3);
}

/** The library's own words may quote the data, so they are used only where they name types, or the expression's fields. */
function causeOf(error: unknown, expr: string): string {
  const { code = 'error', summary = '' } = error as { code?: string; summary?: string };
  if (code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return `it takes over ${EVALUATION_MS / 1000}s`;
  if (code === 'no_such_key' || code === 'unknown_variable') {
    const field = summary.slice(summary.indexOf(': ') + 2);
    return expr.includes(field) ? `there is no field "${oneLine(field)}"` : 'a field is missing';
  }
  return code.endsWith('overload') ? oneLine(summary) : code.replaceAll('_', ' ');
}
