// Pictures of how often things occur.

import { excerpt } from "./ask.js";
import { rowsOf } from "./columns.js";

const MOST_GAPPED = 300;

/** Counts by index, without the empty stretches at either end. */
export function distribution(title, x, y, series) {
  const indices = [...series[0].values.keys()];
  const used = indices.filter((i) => series.some(({ values }) => values[i] >= 0.01));
  const labels = indices.slice(Math.max((used[0] ?? 0) - 1, 0), (used.at(-1) ?? 0) + 2);
  const trimmed = series.map((each) => ({ ...each, values: labels.map((i) => each.values[i]) }));
  return { title, x, y, labels, series: trimmed, yTicks: { precision: 0 } };
}

export async function histogram(output, title, x, y) {
  const limit = 4097; // every distance of the widest code
  const series = [{ label: y, values: await rowsOf(output, 0, limit) }];
  return { ...distribution(title, x, y, series), caption: excerpt(output, limit) };
}

/** How often each value is in the list, where one may stand for so many `weights`. */
export function occurrences(values, weights = null) {
  const counts = new Map();
  values.forEach((value, row) =>
    counts.set(value, (counts.get(value) ?? 0) + (weights?.[row] ?? 1)),
  );
  return counts;
}

/** Bars for the occurrences of whole numbers. A negative one stands for no match. */
export function tally(
  counts,
  title,
  x,
  y,
  { spell = (value) => String(value), hasGaps = true } = {},
) {
  const sorted = [...counts.keys()].sort((a, b) => a - b);
  const [none, seen] = [sorted.filter((value) => value < 0), sorted.filter((value) => value >= 0)];
  const span = seen.at(-1) - seen[0] + 1; // gaps are drawn too, unless they would crowd out the bars
  const filled =
    hasGaps && span <= MOST_GAPPED ? Array.from({ length: span }, (_, i) => seen[0] + i) : seen;
  const values = [...none, ...filled];
  const labels = values.map((value) => (value < 0 ? "none" : spell(value)));
  const series = [{ label: y, values: values.map((value) => counts.get(value) ?? 0) }];
  return { title, x, y, labels, series, yTicks: { precision: 0 } };
}
