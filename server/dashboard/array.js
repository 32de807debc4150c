// One array or table: how it was read, a preview, and the way to a job.

import { deleteButton } from "./actions.js";
import { arrayPath, get, getKinds } from "./api.js";
import { h } from "./dom.js";
import { dropZone } from "./drop.js";
import { bytes, count, moment } from "./format.js";
import { downloads, formatsFor, grid, typeText } from "./grid.js";
import { card, clipped, facts, go, heading, linkButton, note, table } from "./widgets.js";

const MOST_PREVIEWED = 50; // columns

/** The columns, each with the `ref` by which a job names it. An array is its own one column. */
export function columnsOf(array) {
  const base = array.name ?? array.id;
  if (!array.columns) return [{ ...array, name: array.column ?? "values", ref: base }];
  return array.columns.map((column, index) => {
    const name = column.name ?? String(index + 1);
    return { ...column, name, ref: `${base}:${name}` };
  });
}

/** Whether the kind's first field, which a chosen array would fill, takes one. */
export const readsArrays = (kind) => ["array", "keys"].includes(kind.params[0].type);

const COLUMNS = [
  { title: "Name", style: "wide", cell: (column) => clipped(column.name) },
  { title: "Type", cell: typeText },
  { title: "Missing", style: "number", cell: (column) => count(column.missing) },
  {
    title: "Download",
    style: "number",
    cell: (column) => downloads(column.ref, column.ref, formatsFor(column, ["csv", "npy"])),
  },
];

function reading(array) {
  const quoted = (text) => text && h("code", {}, JSON.stringify(text));
  return facts([
    ["Id", h("code", {}, array.id)],
    ["Rows", count(array.rows ?? array.shape[0])],
    ["Size", bytes(array.bytes)],
    [
      "Format",
      array.format && [array.format, array.compression, array.encoding].filter(Boolean).join(", "),
    ],
    ["Delimiter", quoted(array.delimiter)],
    ["Decimal mark", quoted(array.decimal)],
    ["Header", "header" in array && (array.header ? "yes" : "no")],
    ["Lines skipped", array.skipped_lines || null],
    ["Created", moment(array.created_at)],
  ]);
}

function preview(array, all) {
  const columns = all.filter(({ shape }) => shape[0] === all[0].shape[0]).slice(0, MOST_PREVIEWED);
  return grid(columns, async (query) => {
    const data = await get(`${arrayPath(array.id)}/data?${query}`);
    return array.columns ? columns.map(({ name }) => data[name]) : [data];
  });
}

export async function showArray(root, _query, ref) {
  const [array, { kinds }] = await Promise.all([get(arrayPath(ref)), getKinds()]);
  const name = array.name ?? array.id;
  const columns = columnsOf(array);
  const isUpload = /^arr_\d+$/.test(array.id);
  const removal = isUpload && deleteButton(arrayPath(array.id), `Delete ${name}?`, "/arrays");
  const starters = kinds
    .filter(readsArrays)
    .map((kind) => linkButton(kind.name, "/new", { kind: kind.name, array: array.id }));
  root.append(
    heading(name, h("div.actions", {}, removal)),
    ...(array.warnings ?? []).map((warning) => h("p.warning", {}, warning)),
    card("Start a job with it", h("div.actions", {}, starters)),
    h(
      "div.panels",
      {},
      card("Columns", table(COLUMNS, columns)),
      card("How it was read", reading(array)),
    ),
  );
  if (!columns.length) return;
  const links = note("Download", downloads(array.id, name, ["csv", "json", "parquet", "arrow"]));
  root.append(card("Preview", await preview(array, columns), links));
  if (!isUpload || !array.name) return;
  function onAppended(arrays) {
    if (!arrays.includes(null) && root.isConnected) go(`/arrays/${arrays.at(-1).id}`);
  }
  root.append(card("Append", dropZone(onAppended, array.name)));
}
