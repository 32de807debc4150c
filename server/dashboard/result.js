// A succeeded job's result: plain values as tiles, arrays as pictures and as tables.

import { arrayPath, get } from "./api.js";
import { isFlat, isFloat } from "./columns.js";
import { h } from "./dom.js";
import { downloads, formatsFor } from "./downloads.js";
import { count, readable } from "./format.js";
import { grid } from "./grid.js";
import { drawPictures } from "./pictures.js";
import { showSides } from "./reconcile.js";
import { lastStep, outputsOf, scalars } from "./record.js";
import { card, linkButton, note, tile } from "./widgets.js";

const MOST_TILES = 12;
const MOST_LINKED = 8;

/** A figure that had to be rounded has its exact value below. */
function scalarTile([name, text]) {
  if (/^-?\d+$/.test(text)) return tile(name, count(text), null);
  if (!/^-?\d[\d.]*(e[-+]?\d+)?$/i.test(text)) return tile(name, text, null);
  const shown = readable(text);
  return tile(name, shown, Number(shown.replaceAll(",", "")) !== Number(text) && text);
}

/** A query's one row is as good as plain values. */
function tiles(job, outputs) {
  const isOneRow = job.kind === "query" && outputs.every(({ data }) => data?.length === 1);
  const cells = isOneRow ? outputs.filter(isFlat).slice(0, MOST_TILES) : [];
  const cellTile = ({ name, dtype, data: [value] }) => {
    if (value === null || (value === "NaN" && isFloat({ dtype }))) return tile(name, "missing");
    const isPlain = dtype === "text" || /^\d{4}$/.test(value); // a year takes no comma
    return isPlain ? tile(name, value) : scalarTile([name, String(value)]);
  };
  return h("div.tiles.exact", {}, scalars(job.result).map(scalarTile), cells.map(cellTile));
}

/** Outputs of one length make one table; the widest comes first. */
function byLength(outputs) {
  const groups = new Map();
  for (const output of outputs) {
    groups.set(output.shape[0], [...(groups.get(output.shape[0]) ?? []), output]);
  }
  return [...groups.values()].sort((a, b) => b.length - a.length);
}

async function outputTable(job, outputs, isWhole, settings) {
  const whole = isWhole && outputs.length > 1 && `job_${job.id}`;
  async function load(columns, offset, limit) {
    const data = await get(`${arrayPath(whole)}/data?offset=${offset}&limit=${limit}`);
    return columns.map(({ name }) => data[name]);
  }
  const formats = ["csv", "npy", "json", ...(outputs.length > 1 ? [] : ["parquet", "arrow"])];
  const linksTo = (label, ref, offered) => h("span", {}, `${label}:`, downloads(ref, ref, offered));
  const links = outputs.map((each) => linksTo(each.name, each.id, formatsFor(each, formats)));
  const together = whole && linksTo("all", whole, ["csv", "json", "parquet", "arrow"]);
  return card(
    null,
    await grid(outputs, { ...settings, load: whole ? load : undefined }),
    note(
      h("span.links", {}, "Download", together, (!whole || links.length <= MOST_LINKED) && links),
    ),
  );
}

/** `settings` are those of the first table's grid. */
export async function showResult(parent, job, settings = {}) {
  const [step, outputs] = [lastStep(job), outputsOf(job)];
  const groups = byLength(outputs);
  const [pictures, tables] = [h("div.stack"), h("div.panels")];
  const reuse =
    outputs.length > 0 && linkButton("Use these outputs in a job", `/arrays/job_${job.id}`);
  parent.append(tiles(step, outputs), pictures, tables, h("div.actions", {}, reuse));
  const cards = groups.map((group, place) =>
    outputTable(job, group, groups.length === 1, place ? {} : settings),
  );
  await Promise.all([
    Promise.all(cards).then((all) => tables.append(...all)),
    ["join", "set_op"].includes(step.kind) && showSides(pictures, step),
    drawPictures(pictures, step, outputs),
  ]);
}
