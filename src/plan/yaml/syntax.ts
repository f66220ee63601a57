import type { ErrorCode, YAMLError } from 'yaml';
import { LIMITS } from '../limits.js';

export const TOO_DEEP = `nested more than ${LIMITS.nesting} levels deep. Flatten it.`;
export const TOO_LARGE = `too large: with its aliases expanded, the limit is ${LIMITS.yamlValues} values and 16 MiB. Split it, or repeat less.`;
export const STARS =
  'a value that begins with * is an alias, and no anchor before it has that name. Put the value in quotes, or define the anchor.';

const INDENTATION = 'Check the indentation, and put a value that contains ": " in quotes.';

/** Our own words, because the library's may quote the text, which may be secret. */
const WORDING: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'YAML does not allow tabs as indentation. Indent with spaces.',
  BAD_INDENT:
    'the indentation does not fit the lines above, or a bracket is not closed. Line it up, or close the bracket.',
  BAD_ALIAS: STARS,
  BAD_DQ_ESCAPE:
    'a backslash in double quotes begins an escape, and this is none. Use single quotes, or double the backslash.',
  BAD_SCALAR_START: 'a value cannot begin with this character. Put it in quotes.',
  BLOCK_AS_IMPLICIT_KEY: `a mapping cannot begin here. ${INDENTATION}`,
  BLOCK_IN_FLOW: 'a comma or a closing bracket is missing. Add it, or put the value in quotes.',
  MULTILINE_IMPLICIT_KEY:
    'this line is not "key: value". Put a colon and a space after the key, and check the indentation.',
  MISSING_CHAR:
    'a closing quote, a comma, a dash or a colon and space is missing here. Add it, or check the indentation.',
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

/** Invisible characters that come with text pasted from a web page or a chat. */
const PASTED: [RegExp, string][] = [
  [/^\s*```/, 'this line is a Markdown code fence. Remove it.'],
  [/^ *\u00a0|[:-]\u00a0/, 'this line has a no-break space where a space belongs. Type the space again.'],
];

export function explainSyntax(error: YAMLError, text: string): string {
  const [line = ''] = text.slice(text.lastIndexOf('\n', error.pos[0] - 1) + 1).split('\n', 1);
  const wording =
    PASTED.find(([pattern]) => pattern.test(line))?.[1] ??
    WORDING[error.code] ??
    'something unexpected is here. Check the indentation, and put a value that begins with one of > | * ! & { [ in quotes.';
  return `not valid YAML: ${wording}`;
}
