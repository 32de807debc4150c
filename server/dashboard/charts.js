// Chart.js, dressed in the style sheet's colours.

import { h } from "./dom.js";
import { compact } from "./format.js";

const Chart = globalThis.Chart;
const SERIES_COLOURS = 6;

const cssColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

function seriesColours(type, index) {
  const colour = cssColour(`series-${index % SERIES_COLOURS}`);
  return { borderColor: colour, backgroundColor: type === "scatter" ? `${colour}99` : colour };
}

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.locale = "en-US";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

function followTheme() {
  Chart.defaults.color = cssColour("muted");
  for (const chart of Object.values(Chart.instances)) {
    chart.data.datasets.forEach((each, i) => Object.assign(each, seriesColours(each.type, i)));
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
    ...seriesColours(type, index),
    borderWidth: { bar: 0, line: 2, scatter: 1 }[type],
    pointRadius: type === "scatter" ? 4 : dotIfAlone,
    maxBarThickness: 56,
    ...settings,
  };
}

/** Bars and lines are drawn from rounded values, but their tooltips give the exact ones. */
const exactTooltip = ({ dataset, dataIndex }) =>
  `${dataset.label}: ${dataset.values[dataIndex] ?? "missing"}`;

/**
 * Draws at the end of `parent`, which must be in the page. `series` are Chart.js's datasets with
 * `values` for `data`. Returns a function that replaces the values of each.
 */
export function drawChart(parent, description, { labels = [], series, x = "", y = "", ...more }) {
  const canvas = h("canvas", { role: "img", "aria-label": description });
  parent.append(h("div.chart", {}, canvas));
  const isScatter = series[0].type === "scatter";
  const counts = {
    beginAtZero: true,
    ticks: { callback: compact, maxTicksLimit: 6, ...more.yTicks },
  };
  const chart = new Chart(canvas, {
    type: series[0].type ?? "bar",
    data: { labels: labels.map(String), datasets: series.map(dataset) },
    options: {
      interaction: isScatter ? { mode: "nearest" } : { mode: "index", intersect: false },
      onClick: (_, [hit]) => hit && more.onPick?.(series[hit.datasetIndex].values[hit.index]),
      scales: { x: axis(x, isScatter, more.xAxis ?? {}), y: axis(y, true, more.yAxis ?? counts) },
      plugins: {
        legend: {
          display: series.length > 1 || isScatter,
          align: "end",
          labels: { boxWidth: 10, boxHeight: 10 },
        },
        tooltip: { callbacks: { label: more.tooltip ?? exactTooltip } },
      },
    },
  });
  return (...lists) => {
    if (!chart.canvas) return; // its view has gone
    lists.forEach((values, i) => Object.assign(chart.data.datasets[i], { values, data: values }));
    chart.update();
  };
}
