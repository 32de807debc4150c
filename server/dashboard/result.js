// A succeeded job's result: plain values as tiles, arrays as pictures and as tables.

import { arrayPath, get } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { downloads, formatsFor, grid } from "./grid.js";
import { drawPictures } from "./pictures.js";
import { isOutput, lastStep, scalars } from "./record.js";
import { card, linkButton, note, tile } from "./widgets.js";

function scalarTile([name, text]) {
  return tile(name, /^-?\d+$/.test(text) ? count(text) : text, null);
}

/** Outputs of one length make one table; the widest comes first. */
function byLength(outputs) {
  const groups = new Map();
  for (const output of outputs) {
    groups.set(output.shape[0], [...(groups.get(output.shape[0]) ?? []), output]);
  }
  return [...groups.values()].sort((a, b) => b.length - a.length);
}

async function outputTable(job, outputs, isWhole) {
  const load = (query) =>
    Promise.all(outputs.map(({ id }) => get(`${arrayPath(id)}/data?${query}`)));
  const formats = ["csv", "npy", "json", ...(outputs.length > 1 ? [] : ["parquet", "arrow"])];
  const linksTo = (label, ref, offered) => h("span", {}, `${label}:`, downloads(ref, ref, offered));
  const links = outputs.map((each) => linksTo(each.name, each.id, formatsFor(each, formats)));
  const together =
    isWhole &&
    outputs.length > 1 &&
    linksTo("all", `job_${job.id}`, ["csv", "json", "parquet", "arrow"]);
  return card(
    outputs.map(({ name }) => name).join(", "),
    await grid(outputs, load),
    note(h("span.links", {}, "Download", together, links)),
  );
}

export async function showResult(pictures, tables, job) {
  const outputs = Object.entries(job.result)
    .filter(([, value]) => isOutput(value))
    .map(([name, value]) => ({ name, ...value }));
  const [groups, panels] = [byLength(outputs), h("div.panels")];
  pictures.append(h("div.tiles.exact", {}, scalars(job.result).map(scalarTile)), panels);
  const [cards] = await Promise.all([
    Promise.all(groups.map((group) => outputTable(job, group, groups.length === 1))),
    drawPictures(panels, lastStep(job), outputs),
  ]);
  const reuse =
    outputs.length > 0 && linkButton("Use these outputs in a job", `/arrays/job_${job.id}`);
  tables.append(h("div.panels", {}, cards), h("div.actions", {}, reuse));
}
