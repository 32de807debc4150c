// The pictures of a bingo job.

import { excerpt } from "./ask.js";
import { rowsOf } from "./columns.js";
import { distribution, histogram } from "./counts.js";
import { count, shorten, sum } from "./format.js";

const MOST_BARS = 100;
const MOST_CARDS = 100000;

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
    [result.card, output].map((each) => rowsOf(each, 0, MOST_CARDS)),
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
    caption: [choice, excerpt(output, MOST_CARDS)].filter(Boolean).join(" "),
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

export function bingoPictures({ result }) {
  return [...(result.game_length ? bingoGames(result) : bingoOrder(result))].filter(Boolean);
}
