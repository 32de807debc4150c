// One array or table: its rows, questions about it, how it was read, and the way to a job.

import { deleteButton } from "./actions.js";
import { arrayPath, get, getKinds } from "./api.js";
import { columnsOf, refOf, typeText } from "./columns.js";
import { h } from "./dom.js";
import { downloads, formatsFor } from "./downloads.js";
import { dropZone } from "./drop.js";
import { bytes, count, moment } from "./format.js";
import { grid } from "./grid.js";
import { attachmentOf } from "./inputs.js";
import { remember } from "./memory.js";
import { showQuestion } from "./question.js";
import { card, clipped, facts, go, heading, jobLink, linkButton, note, table } from "./widgets.js";

const SAMPLE = 15; // rows

/** What was said of the files of the last append, for the page of the array that it made. */
let appended = { id: null, reports: [] };

/** Whether the kind's first field, which a chosen array would fill, takes one. */
export const readsArrays = (kind) => ["array", "keys", "table"].includes(kind.params[0].type);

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

async function showRows(parent, array, all, { sort, where }) {
  const columns = all.filter(({ shape }) => shape[0] === all[0].shape[0]);
  async function load(shown, offset, limit) {
    const data = await get(`${arrayPath(array.id)}/data?offset=${offset}&limit=${limit}`);
    return array.columns ? shown.map(({ name }) => data[name]) : [data];
  }
  const [rows, samples] = await Promise.all([
    grid(columns, { load, sort, where, onChoice: remember }),
    load(columns, 0, SAMPLE),
  ]);
  const formats = ["csv", "json", "parquet", "arrow"];
  parent.append(card(null, rows, note("Download", downloads(array.id, refOf(array), formats))));
  await showQuestion(
    parent,
    array,
    columns.map((column, index) => ({ ...column, sample: samples[index] })),
  );
}

function appending(root, array) {
  function onAppended(arrays, reports) {
    if (arrays.includes(null) || !root.isConnected) return;
    appended = { id: arrays.at(-1).id, reports };
    go(`/arrays/${appended.id}`);
  }
  return card("Append", dropZone(onAppended, array.name));
}

/** Of an upload without a name. */
async function origin({ id, former_name }) {
  const href = `#/arrays/${encodeURIComponent(former_name)}`;
  if (former_name) return note("An earlier version of ", h("a", { href }, former_name));
  const attachment = await attachmentOf(id);
  return (
    attachment && note(attachment.file ?? "An array", ", sent with job ", jobLink(attachment.job))
  );
}

function warnings(array) {
  if (appended.id === array.id) return [card("Appended", appended.reports)];
  return (array.warnings ?? []).map((warning) => h("p.warning", {}, warning));
}

export async function showArray(root, query, ref) {
  const [array, { kinds }] = await Promise.all([get(arrayPath(ref)), getKinds()]);
  const name = refOf(array);
  const columns = columnsOf(array);
  const isUpload = /^arr_\d+$/.test(array.id);
  const removal = isUpload && deleteButton(arrayPath(array.id), `Delete ${name}?`, "/arrays");
  const subtitle = isUpload && !array.name && (await origin(array));
  const starters = kinds
    .filter(readsArrays)
    .map((kind) => linkButton(kind.name, "/new", { kind: kind.name, array: array.id }));
  const rows = h("div.stack");
  root.append(
    heading(name, subtitle, h("div.actions", {}, removal)),
    ...warnings(array),
    rows,
    card("Start a job with it", h("div.actions", {}, starters)),
    h(
      "div.panels",
      {},
      card("Columns", table(COLUMNS, columns)),
      card("How it was read", reading(array)),
    ),
  );
  if (!columns.length) return;
  if (isUpload && array.name) root.append(appending(root, array));
  await showRows(rows, array, columns, query);
}
