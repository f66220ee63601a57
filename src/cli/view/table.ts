import { stripVTControlCharacters } from 'node:util';

function widthOf(cell: string): number {
  return stripVTControlCharacters(cell).length;
}

/** Lines up cells, which may be coloured. */
export function tableLines(rows: string[][]): string[] {
  const widths = (rows[0] ?? []).map((_cell, column) => Math.max(...rows.map((row) => widthOf(row[column] ?? ''))));
  const pad = (cell: string, column: number): string[] =>
    widths[column] ? [cell + ' '.repeat(widths[column] - widthOf(cell))] : [];
  return rows.map((row) => row.flatMap(pad).join('  ').trimEnd());
}
