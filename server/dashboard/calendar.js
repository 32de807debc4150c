// An axis of time, in milliseconds since 1970, with its marks at round times in UTC.

const [MINUTE, HOUR, DAY] = [6e4, 36e5, 864e5];
const MONTH = 30.44 * DAY;
const FIXED_STEPS = [
  1e3,
  1e4,
  MINUTE,
  5 * MINUTE,
  15 * MINUTE,
  HOUR,
  3 * HOUR,
  6 * HOUR,
  12 * HOUR,
];
const DAY_STEPS = [DAY, 2 * DAY, 3 * DAY, 7 * DAY, 14 * DAY];
const MONTH_STEPS = [1, 2, 3, 4, 6, 12, 24, 60, 120, 600, 1200, 6000];
const MARK_PIXELS = 70;

function marks(min, max, least) {
  const fixed = [...FIXED_STEPS, ...DAY_STEPS].find((step) => step >= least);
  const months = MONTH_STEPS.find((step) => step * MONTH >= least) ?? 60000;
  const at = (i) => (fixed ? i * fixed : Date.UTC(1970, i * months - 1970 * 12));
  const found = [];
  const first = fixed ? min / fixed : (min / MONTH + 1970 * 12) / months;
  for (let i = Math.floor(first) - 1; at(i) <= max; i++) {
    if (at(i) >= min) found.push(at(i));
  }
  return { found, step: fixed ?? months * MONTH };
}

const spell = (ms, parts) => new Date(ms).toLocaleString([], { timeZone: "UTC", ...parts });

function markText(ms, step) {
  if (step > 6 * MONTH) return spell(ms, { year: "numeric" });
  if (step >= MONTH) return spell(ms, { month: "short", year: "numeric" });
  if (ms % DAY === 0) return spell(ms, { month: "short", day: "numeric" });
  return spell(ms, { timeStyle: step < MINUTE ? "medium" : "short" });
}

function wholeText(ms) {
  const timeStyle = ms % DAY === 0 ? undefined : ms % MINUTE ? "medium" : "short";
  return spell(ms, { dateStyle: "medium", timeStyle });
}

/** The settings of drawChart for labels that are such times. */
export function timeAxis(times = null) {
  const finest = times?.every((ms) => ms % DAY === 0) ? DAY : 0;
  let step = DAY;
  return {
    xAxis: {
      type: "linear",
      bounds: "data",
      offset: false,
      afterDataLimits(scale) {
        const room = (scale.max - scale.min) / 100 || DAY; // for the first and the last bar
        scale.min -= room;
        scale.max += room;
      },
      ticks: { callback: (ms) => markText(ms, step) },
      afterBuildTicks(scale) {
        const most = Math.max(scale.chart.width / MARK_PIXELS - 1, 2);
        const made = marks(scale.min, scale.max, Math.max((scale.max - scale.min) / most, finest));
        step = made.step;
        scale.ticks = made.found.map((value) => ({ value }));
      },
    },
    tooltipTitle: (item) => wholeText(item.parsed.x),
  };
}

/** What the reader's clock showed at that moment, as if it were UTC. */
export function onLocalClock(text) {
  const date = new Date(text);
  return date.getTime() - date.getTimezoneOffset() * MINUTE;
}
