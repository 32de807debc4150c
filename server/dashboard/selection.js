// The rows of a table that pass a filter, in some order, a few pages at a time.

import { ask, queriesOf } from "./ask.js";
import { unusedName } from "./columns.js";
import { objectText } from "./json.js";

const PAGES_AT_ONCE = 20;

/** A step whose output counts so many rows from 0. */
function numbering(name, rows) {
  const ones = { random: { n: rows, min: 1, max: 1, dtype: "int8" } };
  return JSON.stringify({ name, kind: "scan", values: ones, exclusive: true });
}

/** Steps that drop the rows before `start` from an earlier step's, so that those are never stored. */
function skipping(step, names, start, rows) {
  const place = unusedName("place", names);
  const columns = Object.fromEntries(names.map((name) => [name, `${step}:${name}`]));
  const table = { columns: { ...columns, [place]: "places:values" } };
  const query = { kind: "query", table, where: `${place} >= ${start}` };
  return [numbering("places", rows), JSON.stringify(query)];
}

/**
 * A function from an offset to a page: its rows' `positions` in the table, a list for each column,
 * and the `total` that pass. `sort` is a column's name, with - in front for descending.
 */
export function selection(columns, { sort, where }, pageRows) {
  const names = columns.map(({ name }) => name);
  const position = unusedName("#", names);
  const table = Object.fromEntries(columns.map((column) => [column.name, column]));
  table[position] = { id: "rows:values" };
  const rows = columns[0].shape[0];
  const steps = (query) => [
    numbering("rows", rows),
    ...queriesOf(table, [{ where: where || null, ...query }]),
  ];
  const span = PAGES_AT_ONCE * pageRows;
  let total = where ? null : rows;
  let held = { start: null, lists: null };

  return async (offset) => {
    const start = offset - (offset % span);
    if (held.start !== start) {
      const limit = start ? Math.min(start + span, total) : span;
      const lists = await ask([
        ...steps({ order_by: sort || null, limit }),
        ...(start ? skipping("query_0", [...names, position], start, limit) : []),
      ]);
      if (lists[position].length < span) total = start + lists[position].length;
      total ??= (await ask(steps({ select: { rows: "count()" } }))).rows[0];
      held = { start, lists };
    }
    const page = (name) => held.lists[name].slice(offset - start, offset - start + pageRows);
    return { positions: page(position), lists: names.map(page), total };
  };
}

/** The JSON of a job whose result is all of those rows. */
export function selectionJob({ columns, sort, where }) {
  const table = objectText(columns.map(({ name, id }) => [name, JSON.stringify(id)]));
  const choices = Object.entries({ where, order_by: sort }).filter(([, text]) => text);
  return objectText([
    ["kind", '"query"'],
    ["table", `{"columns":${table}}`],
    ...choices.map(([name, text]) => [name, JSON.stringify(text)]),
  ]);
}
