// Compute time against input size, for one kind, from the stored jobs.

import { get, getKinds } from "./api.js";
import { decades, drawChart } from "./charts.js";
import { h } from "./dom.js";
import { compact, count, duration, plural, withQuery } from "./format.js";
import {
  card,
  go,
  heading,
  jobLink,
  labelled,
  linkButton,
  note,
  select,
  table,
} from "./widgets.js";

/** Points by device and algorithm. A batch's time is no one job's, so those stand apart. */
function seriesOf(timings) {
  const groups = new Map();
  for (const timing of timings) {
    const parts = [timing.device, timing.algorithm, timing.batch_size > 1 && "whole batch"];
    const label = parts.filter(Boolean).join(" · ");
    if (!groups.has(label)) groups.set(label, { label, type: "scatter", values: [] });
    groups
      .get(label)
      .values.push({ ...timing, x: Number(timing.size), y: Number(timing.compute_ms) });
  }
  return [...groups.values()].sort((a, b) => a.label.localeCompare(b.label));
}

function summary(series, unit) {
  const rate = (point) => (point.x / point.y) * 1e3;
  const rows = series.map(({ label, values }) => {
    const best = values.reduce((a, b) => (rate(b) > rate(a) ? b : a));
    return { label, best, jobs: values.length };
  });
  return table(
    [
      { title: "Device and algorithm", style: "wrap", cell: (row) => row.label },
      { title: "Jobs", style: "number optional", cell: (row) => count(row.jobs) },
      { title: "Fastest", style: "number", cell: ({ best }) => jobLink(best.id) },
      { title: `Its ${unit}`, style: "number optional", cell: ({ best }) => count(best.x) },
      { title: "Its time", style: "number optional", cell: ({ best }) => duration(best.y) },
      {
        title: `${unit} a second`,
        style: "number",
        cell: ({ best }) => compact(Number(rate(best).toPrecision(3))),
      },
    ],
    rows,
  );
}

async function busiestKind() {
  const counts = Object.entries((await get("stats")).kinds);
  return counts.reduce((a, b) => (b[1].succeeded > a[1].succeeded ? b : a))[0];
}

export async function showTimings(root, query) {
  const kind = query.kind ?? (await busiestKind());
  const [{ kinds }, { succeeded, timings }] = await Promise.all([
    getKinds(),
    get(withQuery("stats/timings", { kind })),
  ]);
  const onchange = (event) => go("/timings", { kind: event.target.value });
  const chooser = labelled(
    "Kind",
    select(
      { id: "kind", onchange },
      kinds.map(({ name }) => name),
      kind,
    ),
  );
  const compare = linkButton("Compare two jobs", "/compare", { a: timings[0]?.id });
  const panel = card("Compute time against input size");
  root.append(heading("Timings", h("div.filters", {}, chooser, compare)), panel);

  const series = seriesOf(timings.filter((timing) => timing.size > 0 && timing.compute_ms > 0));
  if (!series.length) {
    panel.append(
      note(
        `No ${kind} job has timings yet. `,
        h("a", { href: withQuery("#/new", { kind }) }, "Run one"),
        ".",
      ),
    );
    return;
  }
  const unit = kind === "bingo" ? "cards" : "rows";
  panel.classList.add("tall");
  drawChart(panel, `Compute time against ${unit} for ${kind}`, {
    series,
    x: unit,
    xAxis: decades(compact),
    yAxis: decades(duration),
    tooltip: ({ raw }) => `job ${raw.id}: ${count(raw.x)} ${unit} in ${duration(raw.y)}`,
    onPick: ({ id }) => go(`/jobs/${id}`),
  });
  const sample = timings.length < succeeded ? `A sample of ${count(timings.length)} from ` : "All ";
  panel.append(
    note(sample, plural(succeeded, "succeeded job"), ". Click a point to open its job."),
  );
  root.append(card("Best rates", summary(series, unit)));
}
