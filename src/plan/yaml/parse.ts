import { Composer, type CST, Lexer, LineCounter, Parser } from 'yaml';
import { valueAt } from '../json.js';
import { LIMITS } from '../limits.js';
import { InvalidDocument, type ValidationIssue, type Path, type Position } from '../validation.js';
import { Converter, type Dialect, Overflow } from './convert.js';
import { explainSyntax, TOO_DEEP, TOO_LARGE } from './syntax.js';
import type { NamedText } from './text.js';

export interface YamlDocument {
  /** Plain JSON, in which no object is shared. */
  value: unknown;
  /** Adds the file and the position: that of the nearest enclosing value, if the path leads nowhere. */
  locate: (issue: ValidationIssue) => ValidationIssue;
}

export interface Yaml {
  /** Without the empty ones. */
  documents: YamlDocument[];
  /** Places that were read as null, or written twice. They do not keep the rest from being checked. */
  conversionIssues: ValidationIssue[];
}

/** A line such as `  key: value` is eight pieces to the lexer. */
const LEXEMES_PER_VALUE = 8;

/** Throws InvalidDocument on a syntax error and past a limit. No message quotes a value. */
export function parseYaml({ name: file, text }: NamedText, dialectAt: (path: Path) => Dialect): Yaml {
  const lineCounter = new LineCounter();
  function positionOf(offset: number): Position {
    const { line, col } = lineCounter.linePos(offset);
    return { line: Math.max(line, 1), column: Math.max(col, 1) };
  }
  const clean = tidied(text);
  const tokens = tokensOf(
    clean,
    lineCounter,
    (offset, message) => new InvalidDocument([{ file, position: positionOf(offset), path: [], message }]),
  );
  const parsed = [...new Composer({ schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false }).compose(tokens)];

  // Only a document's first syntax error is reported, since the rest mostly follow from it.
  const syntax = parsed.flatMap(({ errors }) => errors.toSorted((a, b) => a.pos[0] - b.pos[0]).slice(0, 1));
  if (syntax.length > 0) {
    throw new InvalidDocument(
      syntax.map((error) => ({
        file,
        position: positionOf(error.pos[0]),
        path: [],
        message: explainSyntax(error, clean),
      })),
    );
  }

  const converter = new Converter(dialectAt);
  function conversionIssues(): ValidationIssue[] {
    return converter.conversionIssues.map(({ offset, path, message }) => ({
      file,
      position: positionOf(offset),
      path,
      message,
    }));
  }
  try {
    const documents = parsed.map(({ contents }): YamlDocument => {
      const value = converter.convert(contents, []);
      function locate(issue: ValidationIssue): ValidationIssue {
        return {
          ...issue,
          file,
          position: positionOf(offsetOf(converter, value, issue) ?? contents?.range[0] ?? 0),
        };
      }
      return { value, locate };
    });
    return { documents: documents.filter(({ value }) => value !== null), conversionIssues: conversionIssues() };
  } catch (error) {
    throw error instanceof Overflow ? new InvalidDocument(conversionIssues().slice(-1)) : error;
  }
}

/** With Unix line ends, and without byte order marks, which files that were joined with cat have in the middle. */
export function tidied(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/^\uFEFF/gm, '');
}

/** Parses piece by piece, to refuse a text that is far past a limit before much time is spent on it. */
function* tokensOf(
  text: string,
  lines: LineCounter,
  refusal: (offset: number, message: string) => Error,
): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    count += 1;
    if (count > LEXEMES_PER_VALUE * LIMITS.yamlValues) throw refusal(parser.offset, TOO_LARGE);
    if (parser.stack.length > 2 * LIMITS.nesting) throw refusal(parser.offset, TOO_DEEP);
  }
  yield* parser.end();
}

function offsetOf(converter: Converter, root: unknown, { path, inKey }: ValidationIssue): number | undefined {
  for (const [index, key] of [...path.entries()].reverse()) {
    const parent = valueAt(root, path.slice(0, index));
    const offsets = typeof parent === 'object' && parent ? converter.offsets.get(parent)?.get(key) : undefined;
    if (offsets) return inKey ? offsets.key : offsets.value;
  }
  return undefined;
}
