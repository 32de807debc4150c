// The daemon at a glance.

import { curlCommand, run } from "./actions.js";
import { get, getKinds, post } from "./api.js";
import { drawChart } from "./charts.js";
import { fill, h } from "./dom.js";
import { bytes, count, duration, moment, plural, rough, sum } from "./format.js";
import { historyChart, seldom } from "./history.js";
import { source } from "./json.js";
import { reconnect } from "./live.js";
import {
  badge,
  button,
  card,
  clipped,
  heading,
  jobLink,
  linkButton,
  note,
  table,
  tile,
} from "./widgets.js";

const RATE_SECONDS = 10;
const FAILURES = 5;

/** The second that is still going on would always look like a fall. */
const wholeSeconds = (counts) => counts.slice(0, -1);

/** The last minute, or when no job ran in it, the time since the start. */
function recent(stats) {
  if (stats.last_minute.total_ms) return { ...stats.last_minute, period: "last minute" };
  return { ...stats.since_start, period: "since the start" };
}

function tiles(stats) {
  const { jobs, per_second } = stats;
  const seconds = Math.max(1, Math.min(RATE_SECONDS, Math.floor(stats.uptime_s)));
  const rate = sum(wholeSeconds(per_second.ended).slice(-seconds)) / seconds;
  const { total_ms, period } = recent(stats);
  return [
    tile("Queued", count(jobs.queued), `${count(jobs.running)} running`),
    tile("Jobs a second", rough(rate), `last ${plural(seconds, "second")}`),
    tile("Median latency", duration(total_ms?.p50), period),
    tile(
      "Succeeded",
      count(jobs.succeeded),
      `${count(jobs.failed)} failed, ${count(jobs.cancelled)} cancelled`,
    ),
  ];
}

function latencies(stats) {
  const { total_ms, compute_ms, period } = recent(stats);
  if (!total_ms) return note("No job has run since the daemon started.");
  const rows = [
    { name: "Total", ...total_ms },
    { name: "Compute", ...compute_ms },
  ];
  const columns = ["p50", "p90", "p99", "max"].map((title) => ({
    title,
    style: "number",
    cell: (row) => duration(row[title]),
  }));
  return table([{ title: period, cell: (row) => row.name }, ...columns], rows);
}

function device(each) {
  const memory = `${bytes(each.memory_used_bytes)} of ${bytes(each.memory_bytes)} in use`;
  const restarts = each.restarts > 0 && ` · ${plural(each.restarts, "restart")}`;
  return h(
    "div.device",
    { "data-key": each.worker },
    h("div.spread", {}, h("strong", { title: each.worker }, each.name), badge(each.status)),
    h("progress", { value: each.memory_used_bytes, max: each.memory_bytes, "aria-label": memory }),
    note(
      `${each.type.toUpperCase()} · ${plural(each.compute_units, "compute unit")} · ${memory}`,
      restarts,
    ),
    each.last_problem && note(`Last problem: ${each.last_problem}`),
  );
}

const FAILURE_COLUMNS = [
  { title: "Job", cell: (job) => jobLink(job.id) },
  { title: "Kind", cell: (job) => job.kind },
  { title: "Error", cell: (job) => h("code", {}, job.error.code) },
  { title: "Message", style: "wide optional", cell: (job) => clipped(job.error.message) },
  { title: "Ended", style: "number optional", cell: (job) => moment(job.finished_at) },
];

async function failures() {
  const { jobs, next } = await get(`jobs?status=failed&limit=${FAILURES}`);
  if (!jobs.length) return note("No stored job has failed.");
  const more =
    next && h("div.actions", {}, linkButton("All failures", "/jobs", { status: "failed" }));
  return [table(FAILURE_COLUMNS, jobs), more];
}

async function welcome() {
  const { kinds } = await getKinds();
  const example = (kind) =>
    button(kind.name, () => run(source(kind.example)), { title: kind.summary });
  return card(
    "No jobs yet. Try one",
    note("Run a small example:"),
    h("div.actions", {}, kinds.map(example)),
    note("Or from a terminal:"),
    h("pre", {}, curlCommand(source(kinds[0].example))),
    note(
      "To use your own data, ",
      h("a", { href: "#/arrays" }, "upload a CSV, .npy or JSON file"),
      ".",
    ),
  );
}

function drawRates(parent, { per_second }) {
  const labels = wholeSeconds(per_second.ended).map((_, i, all) => all.length - i);
  const replace = drawChart(parent, "Jobs submitted and ended in each second of the last minute", {
    labels,
    series: [
      { label: "ended", values: [] },
      { label: "submitted", type: "line", values: [] },
    ],
    xAxis: {
      ticks: { autoSkip: false, callback: (i) => (labels[i] % 15 ? null : `${labels[i]} s ago`) },
    },
    yTicks: { precision: 0 },
  });
  return (stats) => replace([stats.per_second.ended, stats.per_second.submitted].map(wholeSeconds));
}

function drawBatches(parent, { since_start }) {
  const labels = since_start.jobs_by_batch_size.map(({ up_to }, i, steps) => {
    const from = i ? steps[i - 1].up_to + 1 : 1;
    return up_to === null ? `${from}+` : up_to === from ? from : `${from}–${up_to}`;
  });
  const replace = drawChart(parent, "Jobs by the size of the batch that they ran in", {
    labels,
    series: [{ label: "jobs", values: [] }],
    xAxis: { ticks: { autoSkipPadding: 2, maxRotation: 45 } },
    yTicks: { precision: 0 },
  });
  return (stats) => {
    const { period, jobs_by_batch_size } = recent(stats);
    fill(parent.querySelector("h2"), "Jobs by batch size ", h("small", {}, period));
    replace([jobs_by_batch_size.map((step) => step.jobs)]);
  };
}

function title(stats) {
  const toggle = async () => {
    await post(stats.paused ? "queue/resume" : "queue/pause");
    reconnect();
  };
  return heading(
    "Overview",
    note(`clerkd ${stats.version}, up ${duration(stats.uptime_s * 1e3)}`),
    h(
      "div.actions",
      {},
      button(stats.paused ? "Resume queue" : "Pause queue", toggle, { "data-key": "pause" }),
    ),
  );
}

export async function showOverview(root) {
  const first = await get("stats");
  const [top, intro, figures] = [h("div"), h("div"), h("div.tiles")];
  const [devices, latency, failed] = [h("div"), h("div"), h("div")];
  const [rates, batches] = [card("Jobs a second"), card("Jobs by batch size")];
  const panels = h(
    "div.panels",
    {},
    rates,
    batches,
    card("Devices", devices),
    card("Latency", latency),
  );
  const day = card([
    "The last 24 hours ",
    h("small", {}, h("a", { href: "#/history" }, "more history")),
  ]);
  root.append(top, intro, figures, panels, day, card("Recent failures", failed));
  const charts = [drawRates(rates, first), drawBatches(batches, first)];
  const drawDay = historyChart(day, "Jobs");
  const refreshDay = seldom(async () => drawDay(await get("stats/history?period=day")));
  let shownFailures = null;

  async function refreshDevices() {
    const { devices: roster, unused } = await get("devices");
    fill(
      devices,
      roster.length ? roster.map(device) : note("No worker has joined."),
      unused.map(({ name, reason }) => note("Not using ", h("strong", {}, name), `: ${reason}`)),
    );
  }
  async function refreshFailures(stats) {
    const mark = `${stats.jobs.failed} ${stats.since_start.failed}`;
    if (mark !== shownFailures) fill(failed, await failures());
    shownFailures = mark;
  }
  async function refresh(stats) {
    const asked = Promise.all([refreshDevices(), refreshFailures(stats), refreshDay()]);
    fill(top, title(stats));
    fill(figures, tiles(stats));
    fill(latency, latencies(stats));
    for (const redraw of charts) redraw(stats);
    await asked;
    fill(intro, sum(Object.values(stats.jobs)) === 0 && (await welcome()));
  }
  await refresh(first);
  return refresh;
}
