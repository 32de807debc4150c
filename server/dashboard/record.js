// The parts of a job's record that several views show.

import { isOutput } from "./columns.js";
import { h } from "./dom.js";
import { count, duration, moment, shorten } from "./format.js";
import { entries, source } from "./json.js";

export const PHASES = ["queue", "build", "upload", "compute", "download", "other"];

export const hasEnded = (job) => job.status !== "queued" && job.status !== "running";

export const awaitsCompiler = (job) => job.waiting_for === "compiler";

export const isAtWork = (job) => job.status === "running" && !awaitsCompiler(job);

export function waitingReason(job, paused = false) {
  if (awaitsCompiler(job))
    return "Its program is being compiled. Later jobs like it will not wait.";
  if (paused) return "The queue is paused.";
  return "It starts when its inputs and a device are ready.";
}

export function progressBar(job) {
  const percent = `${Math.floor(job.progress * 100)}%`;
  return h(
    "span.progress",
    {},
    h("progress", { value: job.progress, "aria-label": "running" }),
    percent,
  );
}

/** Milliseconds by phase. `compute` covers every repeat, and `other` is what is left of the total. */
export function phaseTimes(job) {
  const times = { ...job.timings_ms, compute: job.timings_ms.compute * (job.runs_ms?.count ?? 1) };
  const known = PHASES.slice(0, -1).reduce((total, phase) => total + Number(times[phase]), 0);
  return { ...times, other: Math.max(times.total - known, 0) };
}

export const swatch = (phase) => h(`i.swatch.${phase}`);

/** A bar of the phases, whose whole width stands for `fullMs`. */
export function timeBar(job, fullMs = job.timings_ms.total) {
  const times = phaseTimes(job);
  const part = (phase) =>
    h(`i.${phase}`, {
      title: `${phase}: ${duration(times[phase])}`,
      style: `width: ${(100 * times[phase]) / fullMs}%`,
    });
  return h("div.timebar", { "aria-hidden": "true" }, PHASES.map(part));
}

/** Pairs of a name and a value, which is null where the job has none. */
export function details(job) {
  const runs = job.runs_ms;
  const share = (each) => `${each.worker}: ${duration(each.compute_ms)}`;
  return [
    ["Label", job.label],
    ["Device", job.device?.name],
    ["Shared among", job.shares?.map(share).join(", ")],
    ["Algorithm", job.algorithm],
    ["Input rows", job.input_rows > 0 ? count(job.input_rows) : null],
    ["Batch size", job.batch_size],
    ["Runs", runs && `${count(runs.count)}, from ${duration(runs.min)} to ${duration(runs.max)}`],
    ["Priority", job.priority],
    ["Attempts", job.attempts],
    ["Created", moment(job.created_at)],
  ];
}

export const fieldText = (value) => (value === undefined ? null : shorten(source(value), 300));

/** A request as pairs of a name and a text, with a pair for each step of a pipeline. */
export function requestFields({ request }) {
  return Object.entries(request).flatMap(([name, value]) =>
    name === "steps"
      ? value.map((step, place) => [`steps[${place}]`, fieldText(step)])
      : [[name, fieldText(value)]],
  );
}

/** The job that made the result: a pipeline stands in for its last step. */
export function lastStep(job) {
  const steps = job.request.steps ?? [job.request];
  const request = steps.at(-1);
  return { ...job, kind: request.kind, request, earlierSteps: steps.slice(0, -1) };
}

export const outputsOf = (job) =>
  entries(job.result)
    .filter(([, value]) => isOutput(value))
    .map(([name, value]) => ({ name, ...value }));

/** A result's plain values as pairs of a name and exact text, with nested ones spread out. */
export function scalars(result) {
  return Object.entries(result ?? {}).flatMap(([name, value]) => {
    if (isOutput(value)) return [];
    if (!source(value).startsWith("{")) return [[name, String(value)]];
    return scalars(value).map(([inner, text]) => [`${name}.${inner}`, text]);
  });
}
