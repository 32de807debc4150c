// Figures and addresses, for people to read.

export const count = (value) => BigInt(String(value)).toLocaleString("en-US");

export const rough = (value) =>
  Number(value).toLocaleString("en-US", { maximumSignificantDigits: 3 });

export const plural = (value, noun) => `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;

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
