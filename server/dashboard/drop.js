// The place where files are dropped, to be stored or appended.

import { arrayPath, upload } from "./api.js";
import { fill, h, toast } from "./dom.js";
import { bytes, plural, withQuery } from "./format.js";
import { button, clipped, labelled, note, problem, select } from "./widgets.js";

const DTYPES = [
  ...["text", "bool", "date", "timestamp", "float64", "float32"],
  ...[64, 32, 16, 8].flatMap((bits) => [`int${bits}`, `uint${bits}`]),
];
const OVERRIDES = {
  format: ["csv", "parquet", "arrow", "jsonl", "json", "npy", "npz"],
  header: ["true", "false"],
  delimiter: ["comma", "semicolon", "tab", "pipe", "space", "none"],
  decimal: ["point", "comma"],
  dates: ["dmy", "mdy"],
  dtype: DTYPES,
};

/** The controls that overrule the daemon's guesses, and a function that reads them as a query. */
function overrides() {
  const guessed = (name, values) => select({ name }, ["", ...values], "", "guess");
  const choices = Object.entries(OVERRIDES).map(([name, values]) => guessed(name, values));
  const row = (controls) =>
    h(
      "div.filters",
      {},
      controls.map((each) => labelled(each.name, each)),
    );
  const [rows, columns] = [h("div"), []];
  function addColumn() {
    const pair = [h("input", { name: "column", type: "text" }), guessed("type", DTYPES)];
    columns.push(pair);
    rows.append(row(pair));
  }
  function query() {
    const typed = columns.filter(([name]) => name.value);
    return Object.fromEntries([
      ...choices.map(({ name, value }) => [name, value]),
      ...typed.map(([name, type]) => [`dtype.${name.value}`, type.value]),
    ]);
  }
  const more = h("div.filters", {}, button("Add a column type", addColumn));
  const summary = h("summary", {}, "Overrule the guesses");
  return { controls: h("details", {}, summary, row(choices), rows, more), query };
}

/** What became of a file, with its own warnings. */
function outcome(file, array, isAppended) {
  const rows = plural(array.rows ?? array.shape[0], "row");
  return [
    h("a", { href: `#/arrays/${array.id}` }, clipped(file.name)),
    note(isAppended ? `appended, making ${rows}` : rows),
    (array.warnings ?? []).map((warning) => h("p.warning", {}, warning)),
  ];
}

/** Sends a file, with a row in `parent` that follows it. Null on failure. */
async function transfer(parent, file, method, path) {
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
    const array = await upload(method, path, file, report, controller.signal);
    fill(row, outcome(file, array, method === "POST"));
    return array;
  } catch (error) {
    fill(row, clipped(file.name), problem(error));
    if (!row.isConnected) toast(`${file.name}: ${error.message}`, true);
    return null;
  }
}

function storeAll(parent, files, query) {
  const path = (file) => withQuery(arrayPath(file.name.replaceAll(":", "_")), query);
  return Promise.all(files.map((file) => transfer(parent, file, "PUT", path(file))));
}

/** In order, and none after a failure, so that the rows have no gap. */
async function appendAll(parent, files, query, name) {
  const path = withQuery(`${arrayPath(name)}/append`, query);
  const arrays = [];
  for (const file of files) {
    if (arrays.includes(null)) break;
    arrays.push(await transfer(parent, file, "POST", path));
  }
  for (const file of files.slice(arrays.length)) {
    parent.append(h("div.transfer", {}, clipped(file.name), note("not sent")));
  }
  return arrays;
}

/**
 * Stores each file under its own name, or appends it to the array called `appendTo`. `onDone` gets
 * the descriptions, with null for a file that failed, and the element that tells of each.
 */
export function dropZone(onDone, appendTo = null) {
  const transfers = h("div");
  const { controls, query } = overrides();
  async function take(files) {
    if (!files.length) return;
    for (const ended of transfers.querySelectorAll(".transfer:not(:has(progress))")) ended.remove();
    const arrays = appendTo
      ? await appendAll(transfers, files, query(), appendTo)
      : await storeAll(transfers, files, query());
    await onDone(arrays, transfers);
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
    h("strong", {}, `Drop files here${appendTo ? " to add their rows" : ""}, or choose them`),
    note("CSV and the like, Parquet, Arrow, JSON, JSON Lines, .npy or .npz; gzip and zstd too."),
  );
  zone.ondragover =
    zone.ondragleave =
    zone.ondrop =
      (event) => {
        event.preventDefault();
        zone.classList.toggle("over", event.type === "dragover");
        if (event.type === "drop") take([...event.dataTransfer.files]);
      };
  return [zone, transfers, controls];
}
