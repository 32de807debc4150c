// An array's rows, a page at a time, and its downloads.

import { arrayPath } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { source } from "./json.js";
import { button, clipped, downloadLink, note, table } from "./widgets.js";

const PAGE = 15;

const ENDINGS = /(\.(csv|tsv|txt|jsonl?|ndjson|np[yz]|parquet|arrows?|feather))?(\.(gz|zst))?$/i;

export const isTime = ({ dtype }) => dtype === "date" || dtype === "timestamp";

/** A timestamp with a zone is shown in UTC, whichever zone it came in. */
export function typeText({ dtype, shape, time_zone }) {
  if (time_zone) return `${dtype}, UTC`;
  return shape.length > 1 ? `${dtype} × ${shape[1]}` : dtype;
}

/** Of the formats, those that can hold the column: npy marks missing floats and times only. */
export function formatsFor(column, formats) {
  const hasGaps = column.missing > 0 || column.data?.includes(null);
  const fitsNpy = !hasGaps || column.dtype.startsWith("float") || isTime(column);
  return formats.filter((format) => format !== "npy" || fitsNpy);
}

export function downloads(ref, name, formats) {
  const file = name.replace(ENDINGS, "").replaceAll(":", "_");
  return formats.map((format) => [
    " ",
    downloadLink(format, `${arrayPath(ref)}/data?format=${format}`, `${file}.${format}`),
  ]);
}

function cell(value) {
  if (value === null) return h("span.missing", {}, "missing");
  if (typeof value === "string") return clipped(value);
  return Array.isArray(value) ? clipped(source(value)) : String(value);
}

/**
 * `columns` have a name, a dtype and a shape, and are equally long. `load` takes the query for
 * some rows, and gives a list for each column.
 */
export async function grid(columns, load) {
  const root = h("div.grid");
  const total = columns[0].shape[0];

  async function show(offset) {
    const lists = await load(`offset=${offset}&limit=${PAGE}`);
    const shown = columns.map((column, index) => ({
      title: [clipped(column.name), h("small", {}, typeText(column))],
      style: /^(u?int|float)/.test(column.dtype) ? "number" : null,
      cell: (row) => cell(lists[index][row]),
    }));
    const position = { title: "#", style: "number position", cell: (row) => offset + row };
    const last = Math.floor((total - 1) / PAGE) * PAGE;
    const step = (label, to) => button(label, () => show(to), { disabled: to === offset });
    const steps = h(
      "div.actions",
      {},
      step("First", 0),
      step("Previous", Math.max(offset - PAGE, 0)),
      step("Next", Math.min(offset + PAGE, last)),
      step("Last", last),
      note(`${count(total)} rows`),
    );
    fill(
      root,
      table([position, ...shown], [...lists[0].keys()]),
      total > PAGE && steps,
      total === 0 && note("No rows."),
    );
  }
  await show(0);
  return root;
}
