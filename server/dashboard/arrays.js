// Uploading files, and the list of those that are stored.

import { arrayPath, get, upload } from "./api.js";
import { fill, h, toast } from "./dom.js";
import { bytes, count, moment, plural, withQuery } from "./format.js";
import { typeText } from "./grid.js";
import {
  button,
  card,
  clipped,
  go,
  heading,
  labelled,
  note,
  pager,
  problem,
  select,
  table,
} from "./widgets.js";

const PAGE = 25;
const OVERRIDES = {
  header: ["true", "false"],
  delimiter: ["comma", "semicolon", "tab", "pipe", "space", "none"],
  decimal: ["point", "comma"],
  dtype: [
    "text",
    "float64",
    "float32",
    ...[64, 32, 16, 8].flatMap((bits) => [`int${bits}`, `uint${bits}`]),
  ],
};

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

/** Uploads under the file's own name, with a row in `parent` that follows it. Null on failure. */
async function uploadFile(parent, file, overrides) {
  const row = parent.appendChild(h("div.transfer"));
  const controller = new AbortController();
  function report(sent) {
    const state = sent < file.size ? `${bytes(sent)} of ${bytes(file.size)}` : "reading";
    const bar = h("progress", { value: sent, max: file.size || 1, "aria-label": file.name });
    fill(
      row,
      clipped(file.name),
      bar,
      note(state),
      button("Cancel", () => controller.abort()),
    );
  }
  report(0);
  try {
    const path = withQuery(arrayPath(file.name.replaceAll(":", "_")), overrides);
    const array = await upload(path, file, report, controller.signal);
    row.remove();
    return array;
  } catch (error) {
    fill(row, clipped(file.name), problem(error));
    if (!row.isConnected) toast(`${file.name}: ${error.message}`, true);
    return null;
  }
}

function dropZone(onUploaded) {
  const uploads = h("div");
  const choices = Object.entries(OVERRIDES).map(([name, values]) =>
    select({ name }, ["", ...values], "", "guess"),
  );
  async function take(files) {
    const overrides = Object.fromEntries(choices.map(({ name, value }) => [name, value]));
    for (const failure of uploads.querySelectorAll(".problem")) failure.parentElement.remove();
    await onUploaded(await Promise.all(files.map((file) => uploadFile(uploads, file, overrides))));
  }
  const input = h("input.unseen", { type: "file", multiple: true });
  input.onchange = () => {
    take([...input.files]);
    input.value = ""; // so that the same file can be chosen again
  };
  const zone = h(
    "label.drop",
    {},
    input,
    h("strong", {}, "Drop files here, or choose them"),
    note("CSV or other delimited text, .npy or a JSON list; gzipped or not."),
  );
  zone.ondragover =
    zone.ondragleave =
    zone.ondrop =
      (event) => {
        event.preventDefault();
        zone.classList.toggle("over", event.type === "dragover");
        if (event.type === "drop") take([...event.dataTransfer.files]);
      };
  const options = h(
    "div.filters",
    {},
    choices.map((choice) => labelled(choice.name, choice)),
  );
  return card(
    null,
    zone,
    uploads,
    h("details", {}, h("summary", {}, "Overrule the guesses"), options),
  );
}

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
  root.append(heading("Arrays"), dropZone(onUploaded), list);
  return refresh;
}
