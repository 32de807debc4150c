// One job: its state, its result and where its time went.

import { deleteButton, hasEnded, jobButtons } from "./actions.js";
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { duration } from "./format.js";
import {
  details,
  PHASES,
  phaseTimes,
  progressBar,
  requestFields,
  swatch,
  timeBar,
} from "./record.js";
import { showResult } from "./result.js";
import {
  badge,
  card,
  downloadLink,
  facts,
  heading,
  linkButton,
  note,
  problem,
  table,
} from "./widgets.js";

function title(job) {
  const question = `Delete job ${job.id} and its outputs?`;
  return heading(
    `Job ${job.id}: ${job.kind}`,
    badge(job.status),
    h(
      "div.actions",
      {},
      jobButtons(job),
      linkButton("Edit a copy", "/new", { from: job.id }),
      job.status === "succeeded" && linkButton("Compare", "/compare", { a: job.id }),
      hasEnded(job) && deleteButton(`jobs/${job.id}`, question, "/jobs"),
    ),
  );
}

function state(job, paused) {
  if (job.error)
    return card(
      "Error",
      problem(job.error),
      job.error.field && note("Field: ", h("code", {}, job.error.field)),
    );
  if (job.status === "running") return card("Progress", progressBar(job));
  if (job.status !== "queued") return null;
  return card(
    "Waiting",
    note(paused ? "The queue is paused." : "It starts when its inputs and a device are ready."),
  );
}

function timeSpent(job) {
  if (!job.timings_ms) return note("This is known once the job has ended.");
  const times = phaseTimes(job);
  const phases = PHASES.map((phase) => [[swatch(phase), phase], duration(times[phase])]);
  return [
    timeBar(job),
    facts([...phases, ["total", h("strong", {}, duration(times.total))]]),
    job.batch_size > 1 && note("The device's times are those of its whole batch."),
  ];
}

const STEP_COLUMNS = [
  { title: "#", cell: (step) => step.place },
  { title: "Name", style: "wrap", cell: (step) => step.name },
  { title: "Kind", cell: (step) => step.kind },
  { title: "Algorithm", cell: (step) => step.algorithm },
  { title: "Compute", style: "number", cell: (step) => duration(step.compute_ms) },
];

/** Until a pipeline has run, only its request lists the steps. */
function steps(job) {
  const known = job.steps ?? job.request.steps?.map(({ name, kind }) => ({ name, kind }));
  const rows = known?.map((step, place) => ({ ...step, place }));
  return rows && card("Steps", table(STEP_COLUMNS, rows));
}

function panels(job) {
  const fields = requestFields(job).map(([name, text]) => [name, h("code", {}, text)]);
  const record = downloadLink("The whole record, as JSON", `jobs/${job.id}`, `job_${job.id}.json`);
  return [
    card("Where the time went", timeSpent(job)),
    card("Details", facts(details(job))),
    card("Request", facts(fields), note(record)),
  ];
}

export async function showJob(root, _query, id) {
  const [top, pictures, about, tables] = [
    h("div.stack"),
    h("div.stack"),
    h("div.panels.thirds"),
    h("div.stack"),
  ];
  root.append(top, pictures, about, tables);
  let ended = false;

  async function refresh(stats) {
    if (ended) return;
    const job = await get(`jobs/${id}`);
    ended = hasEnded(job);
    fill(top, title(job), state(job, stats?.paused), steps(job));
    fill(about, panels(job));
    if (job.result)
      await showResult(pictures, tables, job).catch((error) => pictures.append(problem(error)));
  }
  await refresh(null);
  return refresh;
}
