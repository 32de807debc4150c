// What a set_op or a join found on only one side, in words.

import { arrayPath, get } from "./api.js";
import { ask, condensed } from "./ask.js";
import { fill, h } from "./dom.js";
import { count, sum } from "./format.js";
import { baseOf, inputLink, refsIn, storedRefs } from "./inputs.js";
import { entries, objectText, source } from "./json.js";
import { outputsOf } from "./record.js";
import { button, card, note } from "./widgets.js";

const QUICK_MS = 1000; // a longer job's inputs are gone over again only when someone asks

/** Of a value that is `a` times in A and `b` times in B; `where` says the same to the daemon. */
const SIDES = [
  { words: "only in A", where: "count_b == 0", holds: (_, b) => b === 0 },
  { words: "only in B", where: "count_a == 0", holds: (a) => a === 0 },
  { words: "more often in A", where: "count_a > count_b > 0", holds: (a, b) => a > b && b > 0 },
  { words: "more often in B", where: "count_b > count_a > 0", holds: (a, b) => b > a && a > 0 },
  { words: "in both alike", where: "count_a == count_b", holds: (a, b) => a === b },
];

const SIDES_QUERY = {
  select: Object.fromEntries(SIDES.map(({ where }, side) => [`side_${side}`, `sum(${where})`])),
};

const answeredSides = (lists) => SIDES.map((_, side) => lists[`side_${side}`][0] ?? 0);

/** Pairs of words and a count. One side alone is told also when it is 0, if the op keeps it. */
function setParts(op, counts) {
  const kept = { intersection: 0, difference: 1 }[op] ?? 2;
  const parts = SIDES.map(({ words, where }, side) => ({ words, where, rows: counts[side] }));
  return parts.filter(({ rows }, side) => rows > 0 || side < kept);
}

async function fromCounts({ request, result: { count_a, count_b } }) {
  const { lists, isAnswer, caption } = await condensed({ count_a, count_b }, SIDES_QUERY);
  if (caption) throw new Error(caption);
  const rowsOn = ({ holds }) => lists.count_a.filter((a, row) => holds(a, lists.count_b[row]));
  const counts = isAnswer ? answeredSides(lists) : SIDES.map((side) => rowsOn(side).length);
  return setParts(request.op, counts);
}

/** Runs the job again with some fields changed, and asks the query of its outputs. */
async function askAgain(job, changes, query) {
  const own = ["kind", "a", "b", "op", "repeats", "on"].filter((name) => job.request[name]);
  const fields = Object.fromEntries(own.map((name) => [name, source(job.request[name])]));
  const name = JSON.stringify(`job ${job.id} again`);
  return ask([
    ...job.earlierSteps.map(source),
    objectText(Object.entries({ ...fields, ...changes, name })),
    `{"kind":"query","table":${name},"select":${JSON.stringify(query.select)}}`,
  ]);
}

/** A name may have moved on to other rows, which would tell of another job than this. */
async function checkUnchanged(job) {
  const isName = (base) => !/^(arr|job)_\d+$/.test(base);
  const refs = await storedRefs({ steps: [...job.earlierSteps, job.request] });
  for (const base of new Set(refs.map(baseOf).filter(isName))) {
    const { created_at } = await get(arrayPath(base));
    if (created_at > job.created_at) throw new Error(`${base} has changed since this job ran.`);
  }
}

async function setSides(job) {
  const counts = answeredSides(await askAgain(job, { counts: "true" }, SIDES_QUERY));
  return setParts(job.request.op, counts).map(({ words, rows }) => ({ words, rows }));
}

async function joinSides(job, rows) {
  const { a, b, on, how } = job.request;
  const unmatched = async (changes) =>
    (await askAgain(job, { ...changes, how: '"anti"' }, { select: { n: "count()" } })).n[0];
  const pairs = entries(on).map(([inA, inB]) => [inB, JSON.stringify(inA)]);
  const swapped = { a: source(b), b: source(a), on: pairs.length ? objectText(pairs) : source(on) };
  const [onlyA, onlyB] = [await unmatched({}), await unmatched(swapped)];
  const alone = how === "full" ? onlyA + onlyB : how === "left" ? onlyA : 0;
  return [
    { words: "only in A", rows: onlyA },
    { words: "only in B", rows: onlyB },
    { words: "matched", rows: rows - alone },
  ];
}

/** The words for a result whose rows are all of one side. */
function onlySide({ kind, request }) {
  if (kind === "join") return { anti: "only in A", semi: "of A with a match in B" }[request.how];
  if (request.op === "intersection") return "in both";
  return request.op === "difference" && !request.repeats ? "only in A" : null;
}

/** Where the result's table can be filtered to a side, its words lead there. */
function told(job, parts) {
  const total = sum(parts.map(({ rows }) => rows));
  const phrase = ({ words, rows, where }, place) => {
    const href = where && rows > 0 && `#/jobs/${job.id}?${new URLSearchParams({ where })}`;
    const mark = parts.length > 1 && h(`i.swatch.series-${place}`);
    return [place > 0 && ", ", h(href ? "a" : "span", { href }, mark, `${count(rows)} ${words}`)];
  };
  const share = ({ rows }, place) =>
    rows > 0 && h(`i.series-${place}`, { style: `width: ${(100 * rows) / total}%` });
  return [
    h("p.headline", {}, parts.length ? parts.map(phrase) : "Nothing in both"),
    parts.length > 1 &&
      total > 0 &&
      h("div.timebar.sides", { "aria-hidden": "true" }, parts.map(share)),
  ];
}

async function sideName(job, letter) {
  const refs = refsIn(job.request[letter.toLowerCase()]);
  const own = refs.filter((ref) => baseOf(ref) === baseOf(refs[0]));
  const isStep = own.length && job.earlierSteps.some(({ name }) => name === baseOf(own[0]));
  const name = isStep ? own[0] : own.length ? await inputLink(own) : "in the request";
  return [`${letter} is `, name, ". "];
}

/** `job` is as lastStep gives it. */
export async function showSides(parent, job) {
  const body = h("div");
  const panel = parent.appendChild(card(null, body));
  const rows = outputsOf(job)[0].shape[0];
  const isTold = job.result.count_a && job.kind === "set_op";

  async function parts() {
    if (isTold) return fromCounts(job);
    if (onlySide(job)) return [{ words: onlySide(job), rows }];
    await checkUnchanged(job);
    return job.kind === "join" ? joinSides(job, rows) : setSides(job);
  }
  async function tell() {
    fill(body, h("p.headline.pending", {}, "Counting each side…"));
    const failed = (error) => note(`The sides cannot be counted. ${error.message}`);
    fill(body, await parts().then((found) => told(job, found), failed));
  }
  panel.append(note(await sideName(job, "A"), await sideName(job, "B")));
  const { upload, compute } = job.timings_ms;
  if (isTold || onlySide(job) || Number(upload) + Number(compute) < QUICK_MS) await tell();
  else fill(body, button("Count each side", tell));
}
