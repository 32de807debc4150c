// The list of uploads, and the place to add to it.

import { arrayPath, get, remove } from "./api.js";
import { typeText } from "./columns.js";
import { copiesText } from "./disk.js";
import { fill, h } from "./dom.js";
import { dropZone } from "./drop.js";
import { bytes, count, moment, plural, withQuery } from "./format.js";
import { seldom } from "./history.js";
import {
  button,
  card,
  clipped,
  form,
  go,
  heading,
  labelled,
  linkButton,
  note,
  pager,
  table,
} from "./widgets.js";

const PAGE = 25;

function nameOf({ name, former_name }) {
  if (former_name) return h("span.missing", {}, clipped(`was ${former_name}`));
  return name && clipped(name);
}

const COLUMNS = [
  { title: "Array", cell: (array) => h("a", { href: `#/arrays/${array.id}` }, array.id) },
  { title: "Name", style: "wide", cell: nameOf },
  {
    title: "Holds",
    style: "optional",
    cell: (array) => (array.columns ? plural(array.columns.length, "column") : typeText(array)),
  },
  { title: "Rows", style: "number", cell: (array) => count(array.rows ?? array.shape[0]) },
  { title: "Size", style: "number optional", cell: (array) => bytes(array.bytes) },
  { title: "Uploaded", style: "number optional", cell: (array) => moment(array.created_at) },
];

/** Only those that were counted in the question, whatever is replaced meanwhile. */
async function deleteCopies(search) {
  const ids = [];
  let cursor = null;
  do {
    const page = await get(withQuery("arrays", { search, replaced: true, limit: 1000, cursor }));
    ids.push(...page.arrays.map(({ id }) => id));
    cursor = page.next;
  } while (cursor);
  if (!confirm(`Delete ${copiesText(ids.length)}? The arrays that have the names stay.`)) return;
  for (const id of ids) await remove(arrayPath(id));
}

function filters(query) {
  const apply = () => go("/arrays", { search: search.value, replaced: replaced.checked || null });
  const search = h("input", {
    id: "search",
    type: "search",
    value: query.search,
    placeholder: "any part of it",
  });
  const replaced = h("input", {
    id: "replaced",
    type: "checkbox",
    checked: Boolean(query.replaced),
    onchange: apply,
  });
  const controls = [h("label.check", {}, replaced, "Replaced copies"), labelled("Name", search)];
  return form(apply, h("div.filters", {}, controls, h("button", {}, "Search")));
}

export async function showArrays(root, { search = "", replaced = "", cursor = "" }) {
  const query = { search, replaced, cursor };
  const [list, copies] = [card(null), h("div")];
  const deleter = (label, action) =>
    button(label, () => action().finally(refresh), { class: "danger" });

  async function deleteOne({ id, name }) {
    if (confirm(`Delete ${name ?? id}?`)) await remove(arrayPath(id));
  }
  async function showList() {
    const { arrays, next } = await get(withQuery("arrays", { ...query, limit: PAGE }));
    const cell = (array) => deleter("Delete", () => deleteOne(array));
    const columns = [...COLUMNS, { title: "", style: "buttons", cell }];
    fill(
      list,
      arrays.length
        ? table(columns, arrays)
        : note(search || replaced ? "No arrays match." : "No arrays yet."),
      pager("/arrays", query, next),
    );
  }
  async function showCopies() {
    const { replaced: all } = await get("stats/disk");
    const offer = replaced
      ? deleter(search ? "Delete those that match" : "Delete them all", () => deleteCopies(search))
      : linkButton("Show them", "/arrays", { replaced: true });
    const text = `Uploading under a name in use has left ${copiesText(all.count)}, of ${bytes(all.bytes)}.`;
    fill(copies, all.count > 0 && card(null, h("div.actions", {}, text, offer)));
  }
  const refresh = () => Promise.all([showList(), showCopies()]);

  async function onUploaded(arrays) {
    if (arrays.length === 1 && arrays[0] && root.isConnected) go(`/arrays/${arrays[0].id}`);
    else await refresh();
  }
  root.append(heading("Arrays", filters(query)), card(null, dropZone(onUploaded)), copies, list);
  await refresh();
  const recount = seldom(showCopies);
  return () => Promise.all([showList(), recount()]);
}
