// How the last hour, day, week or month went, and what takes up the disk.

import { get } from "./api.js";
import { onLocalClock, timeAxis } from "./calendar.js";
import { drawChart } from "./charts.js";
import { diskCards } from "./disk.js";
import { fill, h } from "./dom.js";
import { count, duration, rough, sum, withQuery } from "./format.js";
import { card, heading, note, table, tile } from "./widgets.js";

const PERIODS = ["hour", "day", "week", "month"];
const REFRESH_MS = 4000; // under the five seconds between an idle daemon's events

const ended = (sums) => sums.succeeded + sums.failed + sums.cancelled;
const meanWait = (sums) => (ended(sums) ? sums.queue_ms / ended(sums) : null);
const longestWait = (sums) => (ended(sums) ? sums.longest_queue_ms : null);

const COUNTS = { yTicks: { precision: 0 } };
const TIMES = {
  yTicks: { callback: duration },
  isDuration: true,
  tooltip: (item) => `${item.dataset.label}: ${duration(item.raw)}`,
};

const status = (label, colour) => ({ label, colour, of: (sums) => sums[label] });

/** Each series is a figure `of` a step's sums. */
const CHARTS = {
  Jobs: {
    ...COUNTS,
    isStacked: true,
    series: [status("succeeded", 0), status("failed", 4), status("cancelled", 5)],
  },
  Failures: { ...COUNTS, series: [status("failed", 4)] },
  "Waits in the queue": {
    ...TIMES,
    series: [
      { label: "mean", colour: 1, of: meanWait, grouped: false, order: 0 },
      { label: "longest", colour: 5, of: longestWait, grouped: false },
    ],
  },
  "Device time": {
    ...TIMES,
    series: [{ label: "device time", colour: 2, of: (sums) => sums.device_ms }],
  },
};

/** Returns a function that draws a history in its place. */
export function historyChart(parent, name) {
  const { series, ...settings } = CHARTS[name];
  let replace = null;
  return ({ steps }) => {
    const lists = series.map(({ of }) => steps.map(of));
    const labels = steps.map(({ start }) => onLocalClock(start));
    replace?.(lists, labels);
    replace ??= drawChart(parent, `${name} over time`, {
      ...settings,
      ...timeAxis(),
      labels,
      series: series.map((each, i) => ({ ...each, values: lists[i], barPercentage: 1 })),
    });
  };
}

/** The refresh of a view's part that need not follow every event. */
export function seldom(refresh) {
  let last = -Infinity;
  return async () => {
    if (performance.now() - last < REFRESH_MS) return;
    await refresh();
    last = performance.now();
  };
}

function tiles(kinds) {
  const total = (name) => sum(kinds.map((each) => each[name]));
  const jobs = sum(kinds.map(ended));
  const longest = Math.max(...kinds.map((each) => each.longest_queue_ms));
  return [
    tile("Jobs", count(jobs), `${count(total("cancelled"))} cancelled`),
    tile("Failed", count(total("failed")), jobs > 0 && `${rough((100 * total("failed")) / jobs)}%`),
    tile(
      "Mean wait in the queue",
      duration(jobs ? total("queue_ms") / jobs : null),
      jobs > 0 && `longest ${duration(longest)}`,
    ),
    tile("Device time", duration(total("device_ms")), null),
  ];
}

const jobsLink = (query, text) => h("a", { href: withQuery("#/jobs", query) }, text);

const KIND_COLUMNS = [
  { title: "Kind", cell: ({ kind }) => jobsLink({ kind }, kind) },
  { title: "Device", style: "wrap optional", cell: ({ device }) => device ?? "never started" },
  { title: "Jobs", style: "number", cell: (sums) => count(ended(sums)) },
  {
    title: "Failed",
    style: "number",
    cell: ({ kind, failed }) => (failed ? jobsLink({ kind, status: "failed" }, count(failed)) : 0),
  },
  { title: "Mean wait", style: "number optional", cell: (sums) => duration(meanWait(sums)) },
  { title: "Longest", style: "number optional", cell: (sums) => duration(longestWait(sums)) },
  { title: "Device time", style: "number", cell: (sums) => duration(sums.device_ms) },
];

function chooser(period) {
  const link = (each) =>
    h(
      "a.button",
      { href: `#/history?period=${each}`, "aria-current": String(each === period) },
      each,
    );
  return h("div.actions", { role: "group", "aria-label": "Period" }, PERIODS.map(link));
}

export async function showHistory(root, { period = "day" }) {
  const [figures, byKind, disk] = [h("div.tiles"), h("div"), h("div.stack")];
  const cards = Object.keys(CHARTS).map((name) => card(name));
  root.append(heading("History", chooser(period)), figures, h("div.panels", {}, cards));
  root.append(card("By kind and device", byKind), disk);
  const charts = Object.keys(CHARTS).map((name, place) => historyChart(cards[place], name));

  const refresh = seldom(async () => {
    const history = await get(withQuery("stats/history", { period }));
    const { kinds, step_s } = history;
    fill(figures, tiles(kinds));
    fill(
      byKind,
      kinds.length ? table(KIND_COLUMNS, kinds) : note(`No job ended in the last ${period}.`),
    );
    Object.keys(CHARTS).forEach((name, place) => {
      fill(
        cards[place].firstChild,
        name,
        " ",
        h("small", {}, `in steps of ${duration(step_s * 1e3)}`),
      );
      charts[place](history);
    });
  });
  await Promise.all([refresh(), diskCards().then((shown) => fill(disk, shown))]);
  return refresh;
}
