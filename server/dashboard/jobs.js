// The list of jobs.

import { jobButtons } from "./actions.js";
import { get, getKinds } from "./api.js";
import { fill, h } from "./dom.js";
import { count, duration, moment, withQuery } from "./format.js";
import { inputLinks } from "./inputs.js";
import { awaitsCompiler, hasEnded, progressBar } from "./record.js";
import {
  badge,
  card,
  clipped,
  form,
  go,
  heading,
  jobLink,
  labelled,
  note,
  pager,
  select,
  table,
} from "./widgets.js";

const PAGE = 25; // records come whole, with up to 1,000 elements in each list
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

function outcome(job) {
  if (awaitsCompiler(job)) return h("span.badge.running", {}, "compiling");
  if (job.status === "running") return progressBar(job);
  return [
    badge(job.status),
    job.error && h("code.optional", { title: job.error.message }, job.error.code),
  ];
}

const COLUMNS = [
  { title: "Job", cell: (job) => jobLink(job.id) },
  { title: "Kind", cell: (job) => job.kind },
  { title: "Status", cell: outcome },
  { title: "Inputs", style: "wide", cell: (job) => h("span.clipped", {}, job.links) },
  { title: "Label", style: "wide optional", cell: (job) => job.label && clipped(job.label) },
  {
    title: "Rows",
    style: "number optional",
    cell: (job) => job.input_rows > 0 && count(job.input_rows),
  },
  {
    title: "Compute",
    style: "number optional",
    cell: (job) => job.batch_size && duration(job.timings_ms.compute),
  },
  {
    title: "Total",
    style: "number spare",
    cell: (job) => job.timings_ms && duration(job.timings_ms.total),
  },
  { title: "Created", style: "number optional", cell: (job) => moment(job.created_at) },
  { title: "Actions", style: "buttons optional", cell: jobButtons },
];

function filters(query, kinds) {
  const apply = () => go("/jobs", { status: status.value, kind: kind.value, search: search.value });
  const status = select({ id: "status", onchange: apply }, ["", ...STATUSES], query.status);
  const kind = select(
    { id: "kind", onchange: apply },
    ["", ...kinds.map(({ name }) => name)],
    query.kind,
  );
  const search = h("input", {
    id: "search",
    type: "search",
    value: query.search || query.label,
    placeholder: "any part of it",
  });
  const controls = [labelled("Status", status), labelled("Kind", kind), labelled("Label", search)];
  return form(apply, h("div.filters", {}, controls, h("button", {}, "Filter")));
}

export async function showJobs(root, { status, kind, label, search, cursor }) {
  const query = { status, kind, label, search, cursor };
  const list = card(null);
  let newest = null;
  let shownMark = null;

  async function load() {
    // New jobs stay out while someone is aiming at a row, or the row would slide away.
    const held = newest !== null && list.querySelector("tbody:hover, tbody :focus-visible");
    const from = held ? newest + 1 : cursor;
    const { jobs, next } = await get(withQuery("jobs", { ...query, cursor: from, limit: PAGE }));
    const linked = async (job) => ({ ...job, links: await inputLinks(job) });
    const rows = await Promise.all(jobs.map(linked));
    newest = jobs[0]?.id ?? null;
    fill(
      list,
      jobs.length ? table(COLUMNS, rows) : note("No jobs match."),
      pager("/jobs", query, next),
    );
    return !held && jobs.every(hasEnded);
  }

  const [{ kinds }] = await Promise.all([getKinds(), load()]);
  root.append(heading("Jobs", filters(query, kinds)), list);
  return async (stats) => {
    const mark = JSON.stringify([stats.jobs, stats.since_start.submitted]);
    if (mark !== shownMark) shownMark = (await load()) ? mark : null;
  };
}
