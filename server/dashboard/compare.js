// Two jobs side by side.

import { get } from "./api.js";
import { isOutput, typeText } from "./columns.js";
import { h } from "./dom.js";
import { count, duration, rough, withQuery } from "./format.js";
import {
  details,
  fieldText,
  PHASES,
  phaseTimes,
  requestFields,
  scalars,
  swatch,
  timeBar,
} from "./record.js";
import { card, form, go, heading, jobLink, labelled, note, problem, table } from "./widgets.js";

function chooser(a, b) {
  const input = (id, value) => h("input", { id, value, type: "number", min: 1, required: true });
  const [first, second] = [input("a", a), input("b", b)];
  const controls = [
    labelled("Job", first),
    labelled("Against job", second),
    h("button", {}, "Compare"),
  ];
  return form(
    () => go("/compare", { a: first.value, b: second.value }),
    h("div.filters", {}, controls),
  );
}

/** The last job of the same kind that succeeded before this one. */
async function predecessor(job) {
  const query = { kind: job.kind, status: "succeeded", cursor: job.id, limit: 1 };
  return (await get(withQuery("jobs", query))).jobs[0];
}

const jobTitle = (job) => ["Job ", jobLink(job.id)];

function times(jobs) {
  if (jobs.some((job) => !job.timings_ms))
    return note("Times are known once both jobs have ended.");
  const [a, b] = jobs.map(phaseTimes);
  const longest = Math.max(a.total, b.total);
  const ratio = (phase) => (a[phase] > 0 && b[phase] > 0 ? `${rough(b[phase] / a[phase])} ×` : "–");
  const columns = [
    { title: "", cell: (phase) => [swatch(phase), phase] },
    ...[a, b].map((each, i) => ({
      title: jobTitle(jobs[i]),
      style: "number",
      cell: (phase) => duration(each[phase]),
    })),
    { title: `${jobs[1].id} ÷ ${jobs[0].id}`, style: "number", cell: ratio },
  ];
  return [
    jobs.map((job) => [note(jobTitle(job)), timeBar(job, longest)]),
    table(columns, [...PHASES, "total"]),
  ];
}

/** `describe` gives a job's pairs of a name and a text. Those that differ are marked. */
function differences(jobs, describe) {
  const [a, b] = jobs.map(
    (job) => new Map(describe(job).filter(([, value]) => (value ?? null) !== null)),
  );
  const cell = (own) => (name) =>
    h(String(a.get(name)) === String(b.get(name)) ? "span" : "mark", {}, own.get(name) ?? "–");
  const columns = [a, b].map((own, i) => ({
    title: jobTitle(jobs[i]),
    style: "wrap half",
    cell: cell(own),
  }));
  return table(
    [{ title: "", cell: (name) => name }, ...columns],
    [...new Set([...a.keys(), ...b.keys()])],
  );
}

function resultFields(job) {
  const outputs = Object.entries(job.result ?? {}).filter(([, value]) => isOutput(value));
  const describe = (output) =>
    fieldText(output.data) ?? `${count(output.shape[0])} rows of ${typeText(output)}`;
  return [
    ["status", job.status],
    ["error", job.error?.message],
    ...scalars(job.result),
    ...outputs.map(([name, output]) => [name, describe(output)]),
  ];
}

async function load({ a = "", b = "" }) {
  const first = a ? await get(`jobs/${encodeURIComponent(a)}`) : null;
  return [
    first,
    b ? await get(`jobs/${encodeURIComponent(b)}`) : first && (await predecessor(first)),
  ];
}

export async function showCompare(root, query) {
  let failure = null;
  const jobs = await load(query).catch((error) => {
    failure = problem(error);
    return [null, null];
  });
  root.append(heading("Compare", chooser(query.a, jobs[1]?.id ?? query.b)));
  if (!jobs.every(Boolean)) {
    root.append(card(null, failure ?? note("Give the ids of two jobs.")));
    return;
  }
  const cut = note("Arrays are compared only as far as they are shown.");
  root.append(
    h(
      "div.panels",
      {},
      card("Where the time went", times(jobs)),
      card("Details", differences(jobs, details)),
    ),
    card("Request", differences(jobs, requestFields)),
    card("Result", differences(jobs, resultFields), cut),
  );
}
