// One job: its state, its result and where its time went.

import { deleteButton, jobButtons } from "./actions.js";
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { duration, sum } from "./format.js";
import { inputLinks } from "./inputs.js";
import { remember } from "./memory.js";
import {
  details,
  hasEnded,
  isAtWork,
  PHASES,
  phaseTimes,
  progressBar,
  requestFields,
  swatch,
  timeBar,
  waitingReason,
} from "./record.js";
import { showResult } from "./result.js";
import {
  badge,
  card,
  downloadLink,
  facts,
  heading,
  linkButton,
  meter,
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
  if (hasEnded(job)) return null;
  if (isAtWork(job)) return card("Progress", progressBar(job));
  return card("Waiting", note(waitingReason(job, paused)));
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
  { title: "Algorithm", style: "optional", cell: (step) => step.algorithm },
  { title: "Compute", style: "number", cell: (step) => duration(step.compute_ms) },
  { title: "", style: "half", cell: (step) => step.compute_ms > 0 && meter(step.share) },
];

/** Until a pipeline has run, only its request lists the steps. */
function steps(job) {
  const known = job.steps ?? job.request.steps?.map(({ name, kind }) => ({ name, kind }));
  if (!known) return null;
  const total = sum(known.map((step) => step.compute_ms ?? 0));
  const rows = known.map((step, place) => ({ ...step, place, share: step.compute_ms / total }));
  return card("Steps", table(STEP_COLUMNS, rows));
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

export async function showJob(root, { sort, where }, id) {
  const [top, result, about] = [h("div.stack"), h("div.stack"), h("div.stack")];
  root.append(top, result, about);
  let ended = false;

  async function refresh(stats) {
    if (ended) return;
    const job = await get(`jobs/${id}`);
    const inputs = await inputLinks(job);
    ended = hasEnded(job);
    const subtitle = [
      job.label && h("strong", {}, job.label),
      inputs.length > 0 && h("span", {}, "Reads ", inputs),
    ];
    fill(top, title(job), h("p.subtitle", {}, subtitle), state(job, stats?.paused));
    fill(about, steps(job), h("div.panels.thirds", {}, panels(job)));
    if (!job.result) return;
    await showResult(result, job, { sort, where, onChoice: remember }).catch((error) =>
      result.append(problem(error)),
    );
  }
  await refresh(null);
  return refresh;
}
