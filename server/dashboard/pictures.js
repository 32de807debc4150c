// The pictures of each kind's result. A kind without its own gets a line for each numeric output.

import { arrayPath, get } from "./api.js";
import { drawChart } from "./charts.js";
import { count, shorten } from "./format.js";
import { card, note } from "./widgets.js";

const MOST_BARS = 100;
const MOST_POINTS = 1000;
const MOST_TALLIED = 100000;
const MOST_GAPPED = 300;
const MOST_PICTURES = 6;

const isPlottable = (output) => output.dtype !== "text" && output.shape.length === 1;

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

function bingo({ result }) {
  if (result.game_length) {
    return [
      histogram(result.game_length, "How long the games lasted", "calls", "games"),
      histogram(result.winners, "Winners in a game", "winners", "games"),
    ];
  }
  return [
    distribution("When the cards first won", "call", "cards", [
      { label: "simulated", values: result.first_bingo.data },
      { label: "exact expectation", type: "line", values: result.expected.data },
    ]),
  ];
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
        shorten(lists.map((list) => String(list[row])).join(", "), 24),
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
