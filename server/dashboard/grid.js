// A table's rows, a page at a time, sorted and filtered as the reader likes.

import { run } from "./actions.js";
import { isFlat, isFloat, isNumber, isTime, rowsOf, spelled, typeText } from "./columns.js";
import { fill, h } from "./dom.js";
import { aligned, count, plural } from "./format.js";
import { source } from "./json.js";
import { selection, selectionJob } from "./selection.js";
import { button, clipped, form, note, problem, table } from "./widgets.js";

const PAGE = 15;
const MOST_COLUMNS = 100;

const missing = () => h("span.missing", {}, "missing");

function exactCell(value) {
  if (value === null) return missing();
  if (typeof value === "string") return clipped(value);
  return Array.isArray(value) ? clipped(source(value)) : String(value);
}

function roundedCells(values) {
  const cell = (text, row) => h("span", { title: String(values[row]) }, text);
  return aligned(values).map((text, row) => (text === "NaN" ? missing() : cell(text, row)));
}

/** An example of a filter for these columns. */
export function filterHint(columns) {
  const column = columns.findLast(isNumber) ?? columns[0];
  const test = isNumber(column) ? " > 0" : isTime(column) ? " >= '2024-01-01'" : " != ''";
  return `such as ${spelled(column.name)}${column.dtype === "bool" ? "" : test}`;
}

function sortingTitle(column, { sort, columns }, onSort) {
  const { name } = column;
  const down = columns.some((each) => each.name === `-${name}`) ? "" : `-${name}`; // not another's
  const [order, next] =
    sort === name ? ["ascending", down] : down && sort === down ? ["descending", ""] : [null, name];
  const label = [clipped(name), h("small", {}, typeText(column))];
  const attributes = { class: "sort", "data-key": name };
  return { order, title: onSort ? button(label, () => onSort(next), attributes) : label };
}

function steps(offset, total, onStep) {
  const last = Math.floor((total - 1) / PAGE) * PAGE;
  const step = (label, to) => button(label, () => onStep(to), { disabled: to === offset });
  return [
    step("First", 0),
    step("Previous", Math.max(offset - PAGE, 0)),
    step("Next", Math.min(offset + PAGE, last)),
    step("Last", last),
  ];
}

const eachApart = (columns, offset, limit) =>
  Promise.all(columns.map((column) => rowsOf(column, offset, limit)));

/**
 * The columns are equally long. `load` gives a list of stored rows for each, and `onChoice` is told
 * of each new `sort` and `where`.
 */
export async function grid(all, { load = eachApart, sort = "", where = "", onChoice = null } = {}) {
  const columns = all.slice(0, MOST_COLUMNS);
  const flat = columns.filter(isFlat);
  const rows = columns[0].shape[0];
  const canChoose = rows > 1 && flat.length > 0;
  const [body, trouble] = [h("div"), h("div")];
  const exact = h("input", { type: "checkbox", onchange: () => draw() });
  let shown = null; // a choice of rows, and its page
  let turns = 0;

  async function stored(offset) {
    const lists = await load(columns, offset, PAGE);
    return { positions: lists[0].map((_, row) => offset + row), lists, total: rows };
  }

  function draw() {
    const { choice, offset, positions, lists, total } = shown;
    const onSort = (next) => choose({ sort: next, where: choice.where });
    const titled = choice.columns.map((column, index) => {
      const isRounded = isFloat(column) && isFlat(column) && !exact.checked;
      const cells = isRounded ? roundedCells(lists[index]) : lists[index].map(exactCell);
      return {
        ...sortingTitle(column, choice, canChoose && isFlat(column) && onSort),
        style: isNumber(column) ? "number" : null,
        cell: (row) => cells[row],
      };
    });
    const position = { title: "#", style: "number position", cell: (row) => positions[row] };
    const keep = () => run(selectionJob(choice));
    const leftOut = choice.columns.length < all.length;
    fill(
      body,
      table([position, ...titled], [...positions.keys()]),
      h(
        "div.actions",
        {},
        total > PAGE && steps(offset, total, (to) => turn(choice, to)),
        choice.sort || choice.where ? button("Keep as a job", keep) : null,
        note(
          choice.where && `${count(total)} of `,
          plural(rows, "row"),
          leftOut && `; ${choice.columns.length} of ${plural(all.length, "column")}`,
        ),
      ),
    );
  }

  /** If the page cannot be had, the one before stays, under the reason. */
  async function turn(choice, offset) {
    const own = ++turns;
    body.setAttribute("aria-busy", "true");
    const page = await choice.page(offset).catch((error) => ({ error }));
    if (own !== turns) return;
    body.removeAttribute("aria-busy");
    fill(trouble, page.error && problem(page.error));
    if (page.error) return;
    shown = { choice, offset, ...page };
    draw();
    if (body.isConnected) onChoice?.({ sort: choice.sort, where: choice.where });
  }

  function choose(wanted) {
    if (!wanted.sort && !wanted.where) return turn({ columns, page: stored }, 0);
    return turn({ ...wanted, columns: flat, page: selection(flat, wanted, PAGE) }, 0);
  }

  const filter = h("input", { type: "search", name: "filter", value: where, spellcheck: "false" });
  const applyFilter = () => choose({ sort: shown.choice.sort, where: filter.value.trim() });
  filter.oninput = () => !filter.value && applyFilter();
  filter.placeholder = canChoose ? `Filter, ${filterHint(flat)}` : "";
  filter.ariaLabel = "Filter";
  const tools = h(
    "div.tools",
    {},
    canChoose && [filter, h("button", {}, "Filter")],
    columns.some(isFloat) && h("label.check", {}, exact, "Exact values"),
  );
  await choose({});
  if (shown && canChoose && (sort || where)) choose({ sort, where });
  return h("div.grid", {}, shown && form(applyFilter, tools), trouble, body);
}
