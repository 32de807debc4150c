// The pictures of figures by key: a line over dates, or a bar for each of the largest groups.

import { condensed, isShort } from "./ask.js";
import { timeAxis } from "./calendar.js";
import { isNumber, isPlottable, isTime, rowsOf } from "./columns.js";
import { count, sum } from "./format.js";
import { entries } from "./json.js";

const MOST_PICTURES = 6;
const MOST_BARS = 20;
const MOST_IN_KEY_ORDER = 100;
const MOST_LINES = 6;

const ISO_DATE = /^\d{4}-\d\d-\d\d($|[T ]\d\d:\d\d)/;

const keyText = (value) => (value === "" ? "(empty)" : String(value ?? "missing"));

/** What is missing comes last. */
const sizeOf = (value) => (value === null || Number.isNaN(+value) ? -Infinity : Number(value));

/** A time without a zone is taken as UTC, in which the axis is labelled. */
function milliseconds(text) {
  if (!isIsoDate(text)) return NaN; // Date.parse would find a date in "shop 1"
  const iso = text.replace(" ", "T");
  return Date.parse(/T[\d:.]+$/.test(iso) ? `${iso}Z` : iso);
}

async function holdsDates(key) {
  return isTime(key) || (key.dtype === "text" && (await rowsOf(key, 0, 2)).some(isIsoDate));
}

const isIsoDate = (text) => ISO_DATE.test(text);

/** Of a second key's values, those with the largest sums, each with its figures by time. */
function linesOf({ time, value, line }, label) {
  const lines = new Map();
  time.forEach((text, row) => {
    const name = line ? keyText(line[row]) : label;
    if (!lines.has(name)) lines.set(name, new Map());
    if (!Number.isNaN(milliseconds(text))) lines.get(name).set(milliseconds(text), value[row]);
  });
  const weight = (points) => sum([...points.values()].filter((each) => Number.isFinite(+each)));
  return [...lines]
    .map(([name, points]) => ({ name, points, weight: weight(points) }))
    .sort((a, b) => b.weight - a.weight);
}

async function overDates(time, line, figure) {
  const daily = { by: { time: "date(time)" }, select: { value: "mean(value)" } };
  const columns = { time, value: figure, ...(line && { line }) };
  const { lists, isAnswer, caption } = await condensed(columns, daily);
  const all = linesOf(lists, figure.title);
  const shown = all.slice(0, MOST_LINES);
  const times = [...new Set(shown.flatMap(({ points }) => [...points.keys()]))];
  times.sort((a, b) => a - b);
  const series = shown.map(({ name, points }) => ({
    label: name,
    type: "line",
    values: times.map((each) => points.get(each) ?? null),
    spanGaps: Boolean(line),
    borderWidth: times.length > 400 ? 1 : 2,
  }));
  const remarks = [
    isAnswer ? "The mean of each day's rows." : caption,
    shown.length < all.length && `The ${shown.length} largest of ${count(all.length)}.`,
    lists.time.some((text) => Number.isNaN(milliseconds(text))) &&
      "Rows without a date are left out.",
  ];
  return {
    title: `${figure.title} by ${time.title}${line ? ` and ${line.title}` : ""}`,
    labels: times,
    series,
    ...timeAxis(times),
    caption: remarks.filter(Boolean).join(" "),
  };
}

/** A few groups keep an order that means something: that of numbers, or one that was asked for. */
async function bars(keys, figure, isOrdered) {
  const columns = Object.fromEntries(keys.map((key, place) => [`key_${place}`, key]));
  const query = { order_by: "-value", limit: MOST_BARS };
  const { lists, caption } = await condensed({ ...columns, value: figure }, query);
  const groups = figure.shape[0];
  const isScale = keys.length === 1 && isNumber(keys[0]) && !isOrdered;
  const isUpright = isScale && groups <= MOST_IN_KEY_ORDER;
  let rows = [...lists.value.keys()];
  if (!isUpright && !(isOrdered && groups <= MOST_BARS)) {
    rows.sort((a, b) => sizeOf(lists.value[b]) - sizeOf(lists.value[a]) || 0);
    rows = rows.slice(0, MOST_BARS);
  }
  const label = (row) => Object.keys(columns).map((name) => keyText(lists[name][row]));
  return {
    title: `${figure.title} by ${keys.map(({ title }) => title).join(", ")}`,
    isSideways: !isUpright,
    labels: rows.map((row) => label(row).join(", ")),
    series: [{ label: figure.title, values: rows.map((row) => lists.value[row]) }],
    caption:
      caption || (rows.length < groups && `The ${rows.length} largest of ${count(groups)} groups.`),
  };
}

const drawable = (figures) => figures.filter(isPlottable).slice(0, MOST_PICTURES);

/** For keys that do not repeat. */
function pictures(keys, figures, isOrdered = false) {
  async function picture(figure) {
    const time = keys[(await Promise.all(keys.map(holdsDates))).indexOf(true)];
    const line = keys.find((key) => key !== time);
    const fits = keys.length === 1 || (keys.length === 2 && isShort(figure));
    return time && fits ? overDates(time, line, figure) : bars(keys, figure, isOrdered);
  }
  return drawable(figures).map(picture);
}

/** For rows whose keys may repeat, which a line over dates could not show. */
const rowPictures = (keys, figures) => drawable(figures).map((figure) => bars(keys, figure, true));

const titled = (output) => ({ ...output, title: output.name });

export function reductionPictures({ request }, outputs) {
  const keyCount = entries(request.keys.columns).length || 1;
  const [keys, figures] = [outputs.slice(0, keyCount), outputs.slice(keyCount)];
  const column = typeof request.keys === "string" && request.keys.split(":").slice(1).join(":");
  const op = String(request.combine ?? request.op ?? "sum");
  return (request.group === "runs" ? rowPictures : pictures)(
    keys.map((key) => ({ ...key, title: request.keys.columns ? key.name : column || "key" })),
    figures.map((each) => ({ ...each, title: each.name === "values" ? op : each.name })),
  );
}

/** Rows that are no groups are drawn only if they are few, and a column names them. */
export function queryPictures({ request }, outputs) {
  const all = outputs.map(titled);
  const keyCount = typeof request.by === "string" ? 1 : Object.keys(request.by ?? []).length;
  const rows = all[0]?.shape[0];
  const isOrdered = Boolean(request.order_by);
  if (rows === 1) return []; // it is shown as tiles
  if (keyCount) return pictures(all.slice(0, keyCount), all.slice(keyCount), isOrdered);
  const name = rows <= MOST_BARS && all.find(({ dtype }) => dtype === "text");
  return name ? rowPictures([name], all.slice(all.indexOf(name) + 1)) : [];
}
