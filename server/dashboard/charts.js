// Chart.js, dressed in the style sheet's colours.

import { h } from "./dom.js";
import { compact, readable, shorten } from "./format.js";

const Chart = globalThis.Chart;
const SERIES_COLOURS = 6;
const SIDEWAYS_PIXELS = 19; // for each bar

const cssColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

function seriesColours({ type, colour: chosen }, index) {
  const colour = cssColour(`series-${chosen ?? index % SERIES_COLOURS}`);
  return { borderColor: colour, backgroundColor: type === "scatter" ? `${colour}99` : colour };
}

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.locale = "en-US";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

function followTheme() {
  Chart.defaults.color = cssColour("muted");
  for (const chart of Object.values(Chart.instances)) {
    chart.data.datasets.forEach((each, i) => Object.assign(each, seriesColours(each, i)));
    chart.update();
  }
}

matchMedia("(prefers-color-scheme: dark)").onchange = followTheme;
followTheme();

export function discardCharts() {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
}

function axis(title, hasGrid, { ticks = {}, ...settings }) {
  const ink = () => cssColour("muted");
  return {
    title: { display: Boolean(title), text: title, color: ink },
    grid: { display: hasGrid, drawBorder: false, drawTicks: false, color: () => cssColour("line") },
    ticks: { padding: 6, maxRotation: 0, autoSkipPadding: 16, color: ink, ...ticks },
    ...settings,
  };
}

/** A logarithmic axis that marks only the powers of ten. */
export function decades(format) {
  const isPower = ({ value }) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9;
  return {
    type: "logarithmic",
    ticks: { callback: (value) => format(value) },
    afterDataLimits(scale) {
      scale.min = 10 ** Math.ceil(Math.log10(scale.min) - 1);
      scale.max = 10 ** Math.floor(Math.log10(scale.max) + 1);
    },
    afterBuildTicks(scale) {
      scale.ticks = scale.ticks.filter(isPower);
    },
  };
}

/** A missing value leaves a gap. */
const height = (value) => (value === null ? null : Number(value));

/** A line has no stroke through a value that stands alone, so that one gets a dot. */
function dotIfAlone({ dataset: { values }, dataIndex }) {
  return (values[dataIndex - 1] ?? values[dataIndex + 1] ?? null) === null ? 3 : 0;
}

function dataset({ type = "bar", values, ...settings }, index) {
  return {
    type,
    values,
    data: type === "scatter" ? values : values.map(height),
    order: type === "bar" ? 1 : 0,
    ...seriesColours({ type, colour: settings.colour }, index),
    borderWidth: { bar: 0, line: 2, scatter: 1 }[type],
    pointRadius: type === "scatter" ? 4 : dotIfAlone,
    maxBarThickness: 56,
    ...settings,
  };
}

/** Bars and lines are drawn from rounded values, but their tooltips give the exact ones too. */
function exactTooltip({ dataset, dataIndex }) {
  const exact = String(dataset.values[dataIndex] ?? "missing");
  if (exact === "missing") return `${dataset.label}: missing`;
  const isShort = /^(-?\d+(\.\d\d?)?|true|false)$/.test(exact);
  return `${dataset.label}: ${isShort ? exact : `${readable(exact)} (${exact})`}`;
}

/** Marks an axis of milliseconds at round seconds, minutes or hours. */
function markDurations(scale) {
  const unit = [36e5, 6e4, 1e3].find((each) => scale.max >= 2 * each);
  if (!unit) return;
  const multiples = [0.5, 1, 2, 5, 10, 20, 30, 60, 120, 240, 480, 2400];
  const step = unit * (multiples.find((each) => each * unit * 5 >= scale.max) ?? 24000);
  const count = Math.floor(scale.max / step) + 1;
  scale.ticks = Array.from({ length: count }, (_, i) => ({ value: i * step }));
}

/** The labels of sideways bars may take a third of the width. */
function sidewaysLabel(index) {
  return shorten(this.getLabelForValue(index), Math.floor(this.chart.width / 20));
}

function scales(isScatter, { x = "", y = "", ...more }) {
  const { isSideways, isStacked: stacked } = more;
  const ticks = { callback: compact, maxTicksLimit: 6, ...more.yTicks };
  const afterBuildTicks = more.isDuration ? markDurations : undefined;
  const values = axis(
    y,
    true,
    more.yAxis ?? { beginAtZero: true, stacked, ticks, afterBuildTicks },
  );
  if (!isSideways) return { x: axis(x, isScatter, { stacked, ...more.xAxis }), y: values };
  return { x: values, y: axis(x, false, { ticks: { autoSkip: false, callback: sidewaysLabel } }) };
}

/**
 * Draws at the end of `parent`. `series` are Chart.js's datasets with `values` for `data`, and the
 * settings for x are those of the labels, also for bars that lie sideways. Returns a function that
 * replaces the values of each series, and perhaps the labels.
 */
export function drawChart(parent, description, { labels = [], series, ...more }) {
  if (!parent.isConnected) return () => {}; // its view has gone
  const canvas = h("canvas", { role: "img", "aria-label": description });
  const style =
    more.isSideways && `height: ${SIDEWAYS_PIXELS * (Math.max(labels.length, 4) + 3)}px`;
  parent.append(h("div.chart", { style }, canvas));
  const isScatter = series[0].type === "scatter";
  const indexAxis = more.isSideways ? "y" : "x";
  const title = more.tooltipTitle && { title: ([item]) => item && more.tooltipTitle(item) };
  const chart = new Chart(canvas, {
    type: series[0].type ?? "bar",
    data: { labels: labels.map(String), datasets: series.map(dataset) },
    options: {
      indexAxis,
      interaction: isScatter
        ? { mode: "nearest" }
        : { mode: "index", axis: indexAxis, intersect: false },
      onClick: (_, [hit]) => hit && more.onPick?.(series[hit.datasetIndex].values[hit.index]),
      scales: scales(isScatter, more),
      plugins: {
        legend: {
          display: series.length > 1 || isScatter,
          align: "end",
          labels: { boxWidth: 10, boxHeight: 10 },
        },
        tooltip: { callbacks: { label: more.tooltip ?? exactTooltip, ...title } },
      },
    },
  });
  return (lists, newLabels = null) => {
    if (!chart.canvas) return;
    if (newLabels) chart.data.labels = newLabels;
    lists.forEach((values, i) =>
      Object.assign(chart.data.datasets[i], { values, data: values.map(height) }),
    );
    chart.update();
  };
}
