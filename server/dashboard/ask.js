// Questions about more rows than a page should download. The daemon answers each with a pipeline,
// which is deleted once it has been read.

import { get, post, remove, sendLast } from "./api.js";
import { rowsOf } from "./columns.js";
import { count } from "./format.js";
import { hasEnded, outputsOf } from "./record.js";

const PRIORITY = 1000; // someone is waiting, so a long job should give way
const MOST_DOWNLOADED = 20000;

let views = 0;
addEventListener("hashchange", () => views++);

async function checkWorthWaiting(view) {
  if (view !== views) throw new Error("Its view has been left.");
  if ((await get("stats")).paused) throw new Error("That takes a job, and the queue is paused.");
}

/** The reader wrote no pipeline, so the place of its step would tell nothing. */
const withoutStep = ({ message }) => new Error(message.replace(/^steps\[\d+\]: /, ""));

async function submit(steps) {
  const common = `"kind":"pipeline","label":"dashboard","priority":${PRIORITY}`;
  return post("jobs", `{${common},"steps":[${steps}]}`).catch((error) => {
    if (error.code !== "forbidden") throw withoutStep(error);
    throw new Error(`That takes a job, which was refused: ${error.message}`);
  });
}

async function answer(steps, view) {
  await checkWorthWaiting(view);
  let job = await submit(steps); // with no wait, so that its id is known if the page closes
  const withdraw = () => {
    sendLast("POST", `jobs/${job.id}/cancel`);
    sendLast("DELETE", `jobs/${job.id}`);
  };
  addEventListener("pagehide", withdraw);
  try {
    while (!hasEnded(job)) {
      job = await get(`jobs/${job.id}?wait=1`);
      if (!hasEnded(job)) await checkWorthWaiting(view);
    }
    if (!job.result) throw withoutStep(job.error ?? { message: "Its job was cancelled." });
    const read = async (output) => [output.name, await rowsOf(output, 0, MOST_DOWNLOADED)];
    return Object.fromEntries(await Promise.all(outputsOf(job).map(read)));
  } finally {
    if (!hasEnded(job)) await post(`jobs/${job.id}/cancel`);
    await remove(`jobs/${job.id}`);
    removeEventListener("pagehide", withdraw);
  }
}

let latest = Promise.resolve(null);

/**
 * The rows of the last step's outputs, by name. Each step is a job's JSON.
 * Questions take turns, since a browser opens only six connections to one host.
 */
export function ask(steps) {
  const view = views;
  const start = () => answer(steps, view);
  return (latest = latest.then(start, start));
}

/** Steps that put some queries one after another, the first of them to the named columns. */
export function queriesOf(columns, queries) {
  const ids = Object.fromEntries(Object.entries(columns).map(([name, { id }]) => [name, id]));
  return queries.map((query, place) => {
    const table = place ? `query_${place - 1}` : { columns: ids };
    return JSON.stringify({ name: `query_${place}`, kind: "query", table, ...query });
  });
}

export function excerpt({ shape: [rows] }, limit) {
  return rows > limit && `From the first ${count(limit)} of ${count(rows)} rows.`;
}

export const isShort = (column) => column.shape[0] <= MOST_DOWNLOADED;

/**
 * What to draw some named columns from. Short ones come whole, as `lists`. Of long ones, `lists` has
 * what the queries make, or if they cannot run, the first rows, and then a `caption` says so.
 */
export async function condensed(columns, ...queries) {
  const [first] = Object.values(columns);
  let caption = null;
  try {
    if (!isShort(first)) return { lists: await ask(queriesOf(columns, queries)), isAnswer: true };
  } catch (error) {
    caption = `${excerpt(first, MOST_DOWNLOADED)} All cannot be drawn. ${error.message}`;
  }
  const read = async ([name, column]) => [name, await rowsOf(column, 0, MOST_DOWNLOADED)];
  const lists = Object.fromEntries(await Promise.all(Object.entries(columns).map(read)));
  return { lists, isAnswer: false, caption };
}
