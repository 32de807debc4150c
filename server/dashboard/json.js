// The daemon's JSON, read without loss. JSON.parse would round 64-bit integers, and writing its
// result back would turn 1.0 into 1, which in a job's list is another dtype.

/** A number that JavaScript would print differently. It prints exactly and computes roughly. */
class Exact {
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
  valueOf() {
    return Number(this.text);
  }
}

const TOKEN = /[\s,:]*("[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,\]}]+)/y;
const sources = new WeakMap();
const orders = new WeakMap();

function scalar(token) {
  if (!/^[-\d]/.test(token)) return JSON.parse(token);
  const number = Number(token);
  return String(number) === token ? number : new Exact(token);
}

/** Trusts its text to be well formed: check a user's with JSON.parse. */
export function parse(text) {
  const next = () => TOKEN.exec(text)[1];
  function value(token) {
    if (token !== "[" && token !== "{") return scalar(token);
    const start = TOKEN.lastIndex - 1;
    const whole = token === "[" ? [] : Object.create(null);
    const members = [];
    for (let item = next(); item !== "]" && item !== "}"; item = next()) {
      if (token === "[") whole.push(value(item));
      else members.push([scalar(item), (whole[scalar(item)] = value(next()))]);
    }
    orders.set(whole, members);
    sources.set(whole, text.slice(start, TOKEN.lastIndex));
    return whole;
  }
  TOKEN.lastIndex = 0;
  return value(next());
}

/** The JSON that a parsed value came from. */
export function source(value) {
  return sources.get(value) ?? (typeof value === "string" ? JSON.stringify(value) : String(value));
}

/** A parsed object's members as written; Object.entries would put names like "2" first. */
export const entries = (object) => orders.get(object) ?? [];

/** An object's JSON, from pairs of a name and its value's JSON. */
export function objectText(members) {
  return `{${members.map(([name, text]) => `${JSON.stringify(name)}:${text}`).join(",")}}`;
}
