// Columns, whether of an upload or of a result. Each has a name, an id, a dtype and a shape.

import { arrayPath, get } from "./api.js";

export const isTime = ({ dtype }) => dtype === "date" || dtype === "timestamp";
export const isFloat = ({ dtype }) => dtype.startsWith("float");

/** Bit codes have a second dimension, and no query can name them. */
export const isFlat = ({ shape }) => shape.length === 1;
export const isNumber = (column) => isFlat(column) && /^(u?int|float)/.test(column.dtype);
export const isPlottable = (column) => isNumber(column) || column.dtype === "bool";

/** A timestamp with a zone is shown in UTC, whichever zone it came in. */
export function typeText({ dtype, shape, time_zone }) {
  if (time_zone) return `${dtype}, UTC`;
  return shape.length > 1 ? `${dtype} × ${shape[1]}` : dtype;
}

/** By its name, unless that is of the table which it is a column of. */
export const refOf = ({ id, name }) => (name && !id.includes(":") ? name : id);

/** An array is its own one column. A `ref` follows the array's name, where an `id` stays. */
export function columnsOf(array) {
  const base = refOf(array);
  if (!array.columns) return [{ ...array, name: array.column ?? "values", ref: base }];
  return array.columns.map((column, index) => {
    const name = column.name ?? String(index + 1);
    return { ...column, name, id: `${array.id}:${name}`, ref: `${base}:${name}` };
  });
}

export const isOutput = (value) => Array.isArray(value?.shape);

export async function rowsOf(column, offset, limit) {
  const path = `${arrayPath(column.id)}/data?offset=${offset}&limit=${limit}`;
  return column.data?.slice(offset, offset + limit) ?? get(path);
}

const RESERVED = /^(and|or|not|if|else|in|inf|nan)$/i;

/** A column's name as an expression spells it. */
export const spelled = (name) =>
  /^[a-z_]\w*$/i.test(name) && !RESERVED.test(name)
    ? name
    : `\`${name.replace(/[`\\]/g, "\\$&")}\``;

/** The name, lengthened until it is none of those that are taken. */
export const unusedName = (name, taken) =>
  taken.includes(name) ? unusedName(`${name}_`, taken) : name;
