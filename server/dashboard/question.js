// A query that is built by picking a table's columns, and its answer.

import { curlButton } from "./actions.js";
import { get, post } from "./api.js";
import { discardCharts } from "./charts.js";
import { isFlat, isFloat, isNumber, isTime, refOf, spelled, unusedName } from "./columns.js";
import { fill, h } from "./dom.js";
import { shorten } from "./format.js";
import { filterHint } from "./grid.js";
import { objectText } from "./json.js";
import { draft } from "./memory.js";
import { hasEnded, isAtWork, progressBar, waitingReason } from "./record.js";
import { showResult } from "./result.js";
import { button, card, form, jobLink, note, problem, select } from "./widgets.js";

const WHOLE = "as it is";

/** A week or a month is its first day, so that it can be drawn over time. */
const DATE_PARTS = {
  day: (x) => `date(${x})`,
  week: (x) => `date(${x}) - weekday(${x}) + 1`,
  month: (x) => `date(${x}) - day(${x}) + 1`,
  year: (x) => `year(${x})`,
  weekday: (x) => `weekday(${x})`,
  hour: (x) => `hour(${x})`,
};
const OF_NUMBERS = ["sum", "mean", "median", "min", "max", "std", "count_distinct", "count"];
const OF_OTHERS = ["count_distinct", "count", "min", "max", "first", "last"];

const WRITTEN_DATE =
  /^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})($|[T ])/i;

const holdsDates = (column) =>
  isTime(column) ||
  (column.dtype === "text" && WRITTEN_DATE.test(column.sample.find(Boolean) ?? ""));

function partsOf(column) {
  if (!column || !holdsDates(column)) return [];
  const parts = Object.keys(DATE_PARTS).filter(
    (part) => part !== "hour" || column.dtype !== "date",
  );
  return [...parts, WHOLE];
}

function aggregatesOf(column) {
  if (!column) return ["count"];
  return isNumber(column) || column.dtype === "bool" ? OF_NUMBERS : OF_OTHERS;
}

/** Rows that each pick a column, or none, and then one of the `waysOf` it. */
function picker(title, columns, picks, { none, waysOf, onRemove }) {
  const list = h("div.picks");
  const names = ["", ...columns.map(({ name }) => name)];
  function add([name, way]) {
    const ways = select({ "aria-label": `${title}: how` }, [], null);
    const offerWays = (wanted) => {
      const offered = waysOf(columns.find((each) => each.name === column.value));
      ways.replaceChildren(
        ...offered.map((each) => h("option", { selected: each === wanted }, each)),
      );
      ways.hidden = !offered.length;
    };
    const column = select(
      { "aria-label": title, onchange: () => offerWays(null) },
      names,
      name,
      none,
    );
    const drop = () => (row.remove(), onRemove());
    const row = h("div.pick", {}, column, ways, button("×", drop, { "aria-label": "Remove" }));
    offerWays(way);
    list.append(row);
    return column;
  }
  picks.forEach(add);
  const more = button("Add", () => add(["", null]).focus(), { "aria-label": `${title}: add` });
  return {
    row: [h("span", {}, title), h("div.picks", {}, list, more)],
    read: () => [...list.children].map(({ children }) => [children[0].value, children[1].value]),
  };
}

/** An object of expressions, under names that are new to `taken`. */
function outputsText(pairs, taken) {
  const distinct = [...new Map(pairs.map(([name, expression]) => [expression, name]))];
  const named = distinct.map(([expression, name]) => {
    taken.push(unusedName(shorten(name, 45), taken));
    return [taken.at(-1), JSON.stringify(expression)];
  });
  return named.length ? objectText(named) : null;
}

function requestText(table, { by, show, where }) {
  const key = ([name, part]) =>
    DATE_PARTS[part] ? [part, DATE_PARTS[part](spelled(name))] : [name, spelled(name)];
  const figure = ([name, aggregate]) =>
    name
      ? [`${aggregate}_${name.replaceAll(" ", "_")}`, `${aggregate}(${spelled(name)})`]
      : ["count", "count()"];
  const taken = [];
  const fields = [
    ["kind", '"query"'],
    ["table", JSON.stringify(table)],
    ["where", where.trim() ? JSON.stringify(where) : null],
    ["by", outputsText(by.filter(([name]) => name).map(key), taken)],
    ["select", outputsText(show.map(figure), taken)],
  ];
  return objectText(fields.filter(([, text]) => text !== null));
}

/** Follows a job for as long as `parent` is in the page, and shows what came of it. */
async function showAnswer(parent, first) {
  let job = first;
  while (!hasEnded(job) && parent.isConnected) {
    const state = isAtWork(job) ? progressBar(job) : note(waitingReason(job));
    fill(parent, card(["Job ", jobLink(job.id)], state));
    job = await get(`jobs/${job.id}?wait=1`);
  }
  parent.replaceChildren(
    note("The answer is job ", jobLink(job.id), job.result ? "." : `, ${job.status}.`),
  );
  if (job.error) parent.append(problem(job.error));
  if (job.result) await showResult(parent, job);
}

function firstPicks(columns) {
  const key = columns.find(holdsDates) ?? columns.find(({ dtype }) => dtype === "text");
  return { by: [[key?.name]], show: [[columns.find(isFloat)?.name]], where: "", job: null };
}

/** `all` are those of the array's columns that are equally long, each with a `sample` of values. */
export async function showQuestion(parent, array, all) {
  const columns = all.filter(isFlat);
  if (!columns.length) return;
  const table =
    array.columns?.length === all.length
      ? refOf(array)
      : { columns: Object.fromEntries(columns.map(({ name, ref }) => [name, ref])) };
  const kept = draft();
  const start = kept.text ? JSON.parse(kept.text) : firstPicks(columns);
  let job = start.job;

  const onRemove = () => update();
  const by = picker("Group by", columns, start.by, { none: "nothing", waysOf: partsOf, onRemove });
  const show = picker("Show", columns, start.show, {
    none: "rows",
    waysOf: aggregatesOf,
    onRemove,
  });
  const where = h("input", { id: "where", value: start.where, spellcheck: "false" });
  where.placeholder = `every row, or a filter ${filterHint(columns)}`;
  const picks = () => ({ by: by.read(), show: show.read(), where: where.value, job });
  const json = () => requestText(table, picks());
  const [text, answer] = [h("pre"), h("div")];

  function update() {
    fill(text, json());
    kept.save(JSON.stringify(picks()));
  }
  /** An earlier answer that is still awaited loses its place, and so is followed no further. */
  async function follow(getting) {
    const place = h("div.stack.answer");
    answer.replaceChildren(place);
    discardCharts();
    try {
      const record = await getting;
      job = record.id;
      update();
      await showAnswer(place, record);
    } catch (error) {
      place.replaceChildren(problem(error));
    }
  }
  function run() {
    follow(post("jobs?wait=0.2", json())).then(() =>
      element.scrollIntoView({ behavior: "smooth" }),
    );
  }
  const element = form(
    run,
    h("div.question", {}, by.row, show.row, h("label", { for: "where" }, "Where"), where),
    text,
    h("div.actions", {}, h("button.primary", {}, "Run"), curlButton(json)),
  );
  element.oninput = element.onchange = element.onclick = update;
  fill(text, json());
  parent.append(card("Ask a question", element), answer);
  const earlier = job && (await get(`jobs/${job}`).catch(() => null)); // it may have been deleted
  if (earlier) await follow(earlier);
}
