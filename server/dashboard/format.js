// Figures and addresses, for people to read.

export const count = (value) => BigInt(String(value)).toLocaleString("en-US");

export const rough = (value) =>
  Number(value).toLocaleString("en-US", { maximumSignificantDigits: 3 });

export const plural = (value, noun) => `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;

export const sum = (values) => values.reduce((total, value) => total + Number(value), 0);

const isOrdinary = (size) => size === 0 || (size >= 1e-4 && size < 1e15);

/** The decimals that leave six digits, and two at the least, for the sake of money. */
const decimalsFor = (size) => (size ? Math.max(5 - Math.floor(Math.log10(size)), 2) : 0);

const fixed = (value, least, most) =>
  value.toLocaleString("en-US", { minimumFractionDigits: least, maximumFractionDigits: most });

/** A float, rounded for reading. */
export function readable(figure) {
  const value = Number(figure);
  if (!Number.isFinite(value)) return String(value);
  if (!isOrdinary(Math.abs(value))) return Number(value.toPrecision(6)).toExponential();
  return fixed(value, 0, decimalsFor(Math.abs(value)));
}

/** Floats with the same decimals, but for those that would then lose their digits. */
export function aligned(figures) {
  const sizes = figures.map((figure) => Math.abs(figure)).filter(isOrdinary);
  const needed = sizes.map((size) => readable(size).split(".")[1]?.length ?? 0);
  const decimals = Math.min(Math.max(0, ...needed), decimalsFor(Math.max(0, ...sizes)));
  return figures.map(Number).map((value) => {
    const size = Math.abs(value);
    const survives = size >= 10 ** (1 - decimals) || Number(size.toFixed(decimals)) === size;
    return isOrdinary(size) && survives ? fixed(value, decimals, decimals) : readable(value);
  });
}

/** Shortens a figure for an axis, as in 1.5M. */
export function compact(value) {
  if (Math.abs(value) >= 1e15) return Number(value.toPrecision(6)).toExponential();
  return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 6 });
}

function scaled(value, units) {
  const [size, name] = units.find(([each]) => value >= each) ?? units.at(-1);
  return `${rough(value / size)}\u00a0${name}`;
}

export function duration(ms) {
  if (ms === null || ms === undefined) return "–";
  if (Number(ms) === 0) return "0";
  return scaled(ms, [
    [864e5, "d"],
    [36e5, "h"],
    [6e4, "min"],
    [1e3, "s"],
    [1, "ms"],
    [1e-3, "µs"],
  ]);
}

export function bytes(value) {
  return scaled(value, [
    [2 ** 40, "TiB"],
    [2 ** 30, "GiB"],
    [2 ** 20, "MiB"],
    [1024, "KiB"],
    [1, "B"],
  ]);
}

/** In local time, with the date unless it is today's. */
export function moment(text) {
  if (!text) return "–";
  const date = new Date(text);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(
    [],
    today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" },
  );
}

export const shorten = (text, length) =>
  text.length > length ? `${text.slice(0, length)}…` : text;

/** A path with those of the arguments that have a value. */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}
