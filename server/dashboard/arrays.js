// The list of uploads, and the place to add to it.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { dropZone } from "./drop.js";
import { bytes, count, moment, plural, withQuery } from "./format.js";
import { typeText } from "./grid.js";
import { card, clipped, go, heading, note, pager, table } from "./widgets.js";

const PAGE = 25;

const COLUMNS = [
  { title: "Array", cell: (array) => h("a", { href: `#/arrays/${array.id}` }, array.id) },
  { title: "Name", style: "wide", cell: (array) => array.name && clipped(array.name) },
  {
    title: "Holds",
    style: "optional",
    cell: (array) => (array.columns ? plural(array.columns.length, "column") : typeText(array)),
  },
  { title: "Rows", style: "number", cell: (array) => count(array.rows ?? array.shape[0]) },
  { title: "Size", style: "number optional", cell: (array) => bytes(array.bytes) },
  { title: "Uploaded", style: "number optional", cell: (array) => moment(array.created_at) },
];

export async function showArrays(root, { cursor = "" }) {
  const list = card(null);
  async function refresh() {
    const { arrays, next } = await get(withQuery("arrays", { cursor, limit: PAGE }));
    fill(
      list,
      arrays.length ? table(COLUMNS, arrays) : note("No arrays yet."),
      pager("/arrays", { cursor }, next),
    );
  }
  async function onUploaded(arrays) {
    if (arrays.length === 1 && arrays[0] && root.isConnected) go(`/arrays/${arrays[0].id}`);
    else await refresh();
  }
  await refresh();
  root.append(heading("Arrays"), card(null, dropZone(onUploaded)), list);
  return refresh;
}
