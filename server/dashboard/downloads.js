// Links that download an array.

import { arrayPath } from "./api.js";
import { isFloat, isTime } from "./columns.js";
import { downloadLink } from "./widgets.js";

const ENDINGS = /(\.(csv|tsv|txt|jsonl?|ndjson|np[yz]|parquet|arrows?|feather))?(\.(gz|zst))?$/i;

/** Of the formats, those that can hold the column: npy marks missing floats and times only. */
export function formatsFor(column, formats) {
  const hasGaps = column.missing > 0 || column.data?.includes(null);
  const fitsNpy = !hasGaps || isFloat(column) || isTime(column);
  return formats.filter((format) => format !== "npy" || fitsNpy);
}

export function downloads(ref, name, formats) {
  const file = name.replace(ENDINGS, "").replaceAll(":", "_");
  return formats.map((format) => [
    " ",
    downloadLink(format, `${arrayPath(ref)}/data?format=${format}`, `${file}.${format}`),
  ]);
}
