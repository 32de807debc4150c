// What a job reads: the arrays in its request, by the names that people know them by.

import { arrayPath, get, getKinds } from "./api.js";
import { h } from "./dom.js";
import { shorten } from "./format.js";
import { entries } from "./json.js";

const INPUT_TYPES = ["array", "keys", "columns", "table"];
const MOST_NAMED = 8;

export const baseOf = (ref) => ref.split(":")[0];

/** The references in a field's value, which may be an object of columns. */
export function refsIn(value, type = "table") {
  if (typeof value === "string") return [value];
  const columns = type === "columns" ? value : value?.columns;
  return entries(columns).flatMap(([, each]) => (typeof each === "string" ? [each] : []));
}

/** Of stored arrays only: a step's name hides an array's from the steps after it. */
export async function storedRefs(request) {
  const { kinds } = await getKinds();
  const steps = request.steps ?? [request];
  return steps.flatMap((step, place) => {
    const hidden = steps.slice(0, place).map(({ name }) => name);
    return (kinds.find(({ name }) => name === step.kind)?.params ?? [])
      .filter(({ type }) => INPUT_TYPES.includes(type))
      .flatMap(({ name, type }) => refsIn(step[name], type))
      .filter((ref) => !hidden.includes(baseOf(ref)));
  });
}

const getIfThere = (path) =>
  get(path).catch((error) => {
    if (error.code !== "not_found") throw error;
    return null;
  });

export const attachmentOf = (id) => getIfThere(`${arrayPath(id)}/attachment`);

async function lookUp(id) {
  const attachment = await attachmentOf(id);
  if (attachment) return { name: attachment.file ?? id, isGone: !attachment.kept };
  const array = await getIfThere(arrayPath(id));
  return { name: array?.name ?? array?.former_name ?? id, isGone: !array };
}

const known = new Map(); // uploads by id, for the view that is shown
addEventListener("hashchange", () => known.clear());

/** One without a name is asked about again, since a client attaches it just after its job. */
async function uploadCalled(id) {
  if (!known.has(id)) known.set(id, lookUp(id));
  const upload = await known.get(id).catch(() => ({ name: id }));
  if (upload.name === id && !upload.isGone) known.delete(id);
  return upload;
}

/** A link to the one array or table that these references name parts of. */
export async function inputLink(refs) {
  const base = baseOf(refs[0]);
  const { name, isGone } = /^arr_\d+$/.test(base)
    ? await uploadCalled(base)
    : { name: base, isGone: false };
  const parts = [...new Set(refs)].map((ref) => name + ref.slice(base.length));
  const text = shorten(parts.length === 1 ? parts[0] : name, 100);
  if (isGone) return h("span.missing", {}, `${text} (deleted)`);
  const job = /^job_(\d+)$/.exec(base)?.[1];
  const href = job ? `#/jobs/${job}` : `#/arrays/${encodeURIComponent(base)}`;
  return h("a", { href, title: shorten(parts.join(", "), 1000) }, text);
}

/** Links with commas between; none if the job carries its own values. */
export async function inputLinks(job) {
  const byBase = new Map();
  for (const ref of await storedRefs(job.request)) {
    byBase.set(baseOf(ref), [...(byBase.get(baseOf(ref)) ?? []), ref]);
  }
  const links = await Promise.all([...byBase.values()].slice(0, MOST_NAMED).map(inputLink));
  if (byBase.size > MOST_NAMED) links.push(`${byBase.size - MOST_NAMED} more`);
  return links.map((link, place) => [place > 0 && ", ", link]);
}
