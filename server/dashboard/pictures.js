// The pictures of each kind's result. A kind without its own gets a line for each numeric output.

import { arrayPath, get } from "./api.js";
import { drawChart } from "./charts.js";
import { count, shorten } from "./format.js";
import { isTime } from "./grid.js";
import { card, note } from "./widgets.js";

const MOST_BARS = 100;
const MOST_POINTS = 1000;
const MOST_TALLIED = 100000;
const MOST_GAPPED = 300;
const MOST_PICTURES = 6;

const isPlottable = (output) =>
  output.dtype !== "text" && !isTime(output) && output.shape.length === 1;

async function firstRows(output, limit) {
  return output.data?.slice(0, limit) ?? get(`${arrayPath(output.id)}/data?limit=${limit}`);
}

function excerpt(output, limit) {
  const rows = output.shape[0];
  return rows > limit && `From the first ${count(limit)} of ${count(rows)} rows.`;
}

/** Counts by index, without the empty stretches at either end. */
function distribution(title, x, y, series) {
  const indices = [...series[0].values.keys()];
  const used = indices.filter((i) => series.some(({ values }) => values[i] >= 0.01));
  const labels = indices.slice(Math.max((used[0] ?? 0) - 1, 0), (used.at(-1) ?? 0) + 2);
  const trimmed = series.map((each) => ({ ...each, values: labels.map((i) => each.values[i]) }));
  return { title, x, y, labels, series: trimmed, yTicks: { precision: 0 } };
}

async function histogram(output, title, x, y) {
  const limit = 4097; // every distance of the widest code
  const series = [{ label: y, values: await firstRows(output, limit) }];
  return { ...distribution(title, x, y, series), caption: excerpt(output, limit) };
}

/** How often each value occurs. A negative one stands for no match. */
async function tally(output, title, x, y) {
  const counts = new Map();
  for (const value of await firstRows(output, MOST_TALLIED)) {
    counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const seen = [...counts.keys()].sort((a, b) => a - b);
  const span = seen.at(-1) - seen[0] + 1; // gaps are drawn too, unless they would crowd out the bars
  const values = span <= MOST_GAPPED ? Array.from({ length: span }, (_, i) => seen[0] + i) : seen;
  const labels = values.map((value) => (value < 0 ? "none" : value));
  const series = [{ label: y, values: values.map((value) => counts.get(value) ?? 0) }];
  return {
    title,
    x,
    y,
    labels,
    series,
    yTicks: { precision: 0 },
    caption: excerpt(output, MOST_TALLIED),
  };
}

const percent = (share) => `${Number((100 * share).toPrecision(4))}%`;

/** The running share of some counts by call, over the calls at which it changes. */
function curve(title, y, total, series) {
  const { labels, series: trimmed } = distribution(title, "call", y, series);
  function shares({ values, ...settings }, index) {
    let soFar = 0;
    const running = values.map((value) => (100 * (soFar += Number(value))) / total);
    // Two lines nearly coincide, so the second lies on a wider first.
    const borderWidth = index < series.length - 1 ? 6 : 2;
    return { ...settings, type: "line", values: running, borderWidth, order: -index };
  }
  return {
    title,
    x: "call",
    y,
    labels: total > 0 ? labels : [],
    series: trimmed.map(shares),
    yAxis: { min: 0, max: 100, ticks: { callback: (value) => `${value}%`, maxTicksLimit: 6 } },
    tooltip: (item) => `${item.dataset.label}: ${percent(item.raw / 100)}`,
  };
}

/** A bar for each own card, by its name. Of a great many, those that `better` sorts first. */
async function byCard(result, output, better, which) {
  const [names, values] = await Promise.all(
    [result.card, output].map((each) => firstRows(each, MOST_TALLIED)),
  );
  const rows = [...values.keys()];
  if (rows.length > MOST_BARS) rows.sort((a, b) => better(Number(values[a]), Number(values[b])));
  const shown = rows.slice(0, MOST_BARS);
  const choice = shown.length < rows.length && `The ${shown.length} cards that ${which}.`;
  return {
    x: "card",
    labels: shown.map((row) => shorten(String(names[row]), 24)),
    values: shown.map((row) => values[row]),
    xAxis: { ticks: { maxRotation: 45, autoSkipPadding: 4 } },
    caption: [choice, excerpt(output, MOST_TALLIED)].filter(Boolean).join(" "),
  };
}

async function shareOfWins(result, games) {
  const { values, ...bars } = await byCard(result, result.wins, (a, b) => b - a, "won most");
  return {
    ...bars,
    title: "Each card's share of wins",
    y: "games won or shared",
    labels: games > 0 ? bars.labels : [],
    series: [{ label: "won or shared", values: values.map((wins) => (100 * wins) / games) }],
    yTicks: { callback: (value) => percent(value / 100) },
    tooltip: (item) => `${percent(item.raw / 100)}: ${count(values[item.dataIndex])} games`,
  };
}

async function callOfEach(result) {
  const openLast = (a, b) => (a || 255) - (b || 255);
  const { values, ...bars } = await byCard(result, result.calls, openLast, "were complete first");
  return {
    ...bars,
    title: "When each card was complete",
    y: "call",
    series: [{ label: "call", values }],
    yTicks: { precision: 0 },
    tooltip: (item) => (item.raw ? `complete at call ${item.raw}` : "still open"),
  };
}

const sum = (values) => values.reduce((total, value) => total + Number(value), 0);

function bingoGames(result) {
  const lengths = result.game_length.data;
  const ended = [{ label: "ended", values: lengths }];
  return [
    result.wins && shareOfWins(result, sum(lengths)),
    histogram(result.game_length, "How long the games lasted", "calls", "games"),
    histogram(result.winners, "Winners in a game", "winners", "games"),
    curve("Games that had ended by each call", "games", sum(lengths), ended),
  ];
}

function bingoOrder({ first_bingo: { data: counts }, expected, ...result }) {
  // Own cards that are still open count at call 0, which is no call.
  const series = [
    { label: result.calls ? "cards" : "simulated", values: [0, ...counts.slice(1)] },
    expected && { label: "exact expectation", type: "line", values: expected.data },
  ].filter(Boolean);
  const caption =
    counts[0] > 0 && `Still open: ${count(counts[0])} of ${count(sum(counts))} cards.`;
  const won = { ...distribution("When the cards first won", "call", "cards", series), caption };
  if (result.calls) return [callOfEach(result), won];
  const isBritish = counts.length === 91;
  return [won, isBritish && curve("Tickets complete by each call", "tickets", sum(counts), series)];
}

function bingo({ result }) {
  return [...(result.game_length ? bingoGames(result) : bingoOrder(result))].filter(Boolean);
}

function pairMatch({ request, result }) {
  const x = "Hamming distance";
  if (result.histogram) return [histogram(result.histogram, "Pairs by distance", x, "pairs")];
  if (result.size) return [tally(result.size, "Codes by the size of their group", "size", "codes")];
  if (request.output === "nearest")
    return [tally(result.distance, "Distance to the nearest code", x, "codes")];
  return result.distance ? [tally(result.distance, "Pairs by distance", x, "pairs")] : [];
}

function reduceByKey({ request }, outputs) {
  const isKey = ({ name }) =>
    request.keys.columns ? name in request.keys.columns : name === "keys";
  const keys = outputs.filter(isKey);
  const loading = Promise.all(keys.map((key) => firstRows(key, MOST_BARS)));
  async function bars(output) {
    const [lists, values] = await Promise.all([loading, firstRows(output, MOST_BARS)]);
    const op = output.name === "values" ? (request.combine ?? request.op ?? "sum") : output.name;
    return {
      title: `${op} by key`,
      x: typeof request.keys === "string" ? request.keys : keys.map(({ name }) => name).join(", "),
      labels: values.map((_, row) =>
        shorten(lists.map((list) => String(list[row] ?? "missing")).join(", "), 24),
      ),
      series: [{ label: String(op), values }],
      xAxis: { ticks: { maxRotation: 45, autoSkipPadding: 4 } },
      caption: excerpt(output, MOST_BARS),
    };
  }
  return outputs
    .filter((output) => !isKey(output) && isPlottable(output))
    .slice(0, MOST_PICTURES)
    .map(bars);
}

function lines(_job, outputs) {
  async function line(output) {
    const values = await firstRows(output, MOST_POINTS);
    const series = [{ label: output.name, type: "line", values }];
    const caption = excerpt(output, MOST_POINTS);
    return { title: `${output.name} by position`, labels: [...values.keys()], series, caption };
  }
  return outputs.filter(isPlottable).slice(0, MOST_PICTURES).map(line);
}

const PICTURES = { bingo, pair_match: pairMatch, reduce_by_key: reduceByKey };

export async function drawPictures(parent, job, outputs) {
  const pictures = await Promise.all((PICTURES[job.kind] ?? lines)(job, outputs));
  for (const { title, caption, ...chart } of pictures.filter(({ labels }) => labels.length)) {
    const panel = parent.appendChild(card(title));
    drawChart(panel, title, chart);
    if (caption) panel.append(note(caption));
  }
}
