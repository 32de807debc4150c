// The pictures of a pair_match job: how near its matches are, and how large their clusters.

import { condensed } from "./ask.js";
import { histogram, occurrences, tally } from "./counts.js";
import { count, plural, sum } from "./format.js";

const MOST_CLUSTERS = 20;
const SLACK = 1e-9; // 0.29 * 100 is just under 29

const counting = (expression) => ({ by: { value: expression }, select: { weight: "count()" } });

/** The occurrences of a column's values, in whole steps of 1 / `scale`, and perhaps a caption. */
async function countsOf(column, scale = 1) {
  const step = counting(scale === 1 ? "value" : `floor(value * ${scale} + ${SLACK})`);
  const { lists, isAnswer, caption } = await condensed({ value: column }, step);
  const stepOf = (value) => (isAnswer ? Number(value) : Math.floor(value * scale + SLACK));
  return { counts: occurrences(lists.value.map(stepOf), lists.weight), caption };
}

async function nearness(result, what, y) {
  if (result.distance) {
    const { counts, caption } = await countsOf(result.distance);
    return { ...tally(counts, `${what} by distance`, "Hamming distance", y), caption };
  }
  const { counts, caption } = await countsOf(result.similarity, 100);
  const spell = (hundredths) => (hundredths / 100).toFixed(2);
  return {
    ...tally(counts, `${what} by similarity`, "Tanimoto similarity", y, { spell }),
    caption,
  };
}

async function neighbourCounts(result) {
  const perCode = { by: "i", select: { found: "count()" } };
  const { lists, isAnswer, caption } = await condensed({ i: result.i }, perCode, counting("found"));
  const found = isAnswer ? lists.value : [...occurrences(lists.i).values()];
  const counts = occurrences(found, lists.weight);
  const codes = plural(sum([...counts.values()]), "code");
  return {
    ...tally(counts, "Codes by their number of neighbours", "neighbours", "codes"),
    caption,
    headline: !caption && `${plural(result.i.shape[0], "neighbour")} of ${codes}`,
  };
}

async function sizes(result, noun) {
  const { counts, caption } = await countsOf(result.size);
  const all = sum([...counts].map(([size, codes]) => codes / size));
  const headline =
    !caption &&
    all > 0 &&
    `${plural(all, noun)} of ${plural(result.size.shape[0], "code")}: ` +
      `the largest has ${count(Math.max(...counts.keys()))}, ` +
      `and ${count(counts.get(1) ?? 0)} ${counts.get(1) === 1 ? "is" : "are"} alone`;
  const title = `Codes by the size of their ${noun}`;
  return { ...tally(counts, title, "size", "codes", { hasGaps: false }), caption, headline };
}

/** Each goes by its first or central code: by its id, or else by its row. */
async function largest(result, noun) {
  const columns = { row: result[noun], size: result.size, name: result.id_j ?? result[noun] };
  const query = { by: ["row", "name", "size"], order_by: "-size", limit: MOST_CLUSTERS };
  const { lists, caption } = await condensed(columns, { ...query, where: "size > 1" });
  const members = new Map(lists.row.map((row, member) => [row, member]));
  const shown = [...members.values()]
    .filter((member) => lists.size[member] > 1)
    .sort((a, b) => lists.size[b] - lists.size[a] || lists.row[a] - lists.row[b])
    .slice(0, MOST_CLUSTERS);
  return {
    title: `The largest ${noun}s`,
    isSideways: true,
    y: "codes",
    labels: shown.map((member) => `${result.id_j ? "" : "#"}${lists.name[member]}`),
    series: [{ label: "codes", values: shown.map((member) => lists.size[member]) }],
    yTicks: { precision: 0 },
    caption,
  };
}

export function matchPictures({ request, result }) {
  if (result.histogram)
    return [histogram(result.histogram, "Pairs by distance", "Hamming distance", "pairs")];
  const noun = ["cluster", "group"].find((name) => result[name]);
  if (noun) return [sizes(result, noun), largest(result, noun)];
  if (!result.j) return [];
  if (request.output === "nearest") return [nearness(result, "Nearest codes", "codes")];
  if (request.output === "pairs") return [nearness(result, "Pairs", "pairs")];
  return [nearness(result, "Neighbours", "neighbours"), neighbourCounts(result)];
}
