// The pieces that several views are made of.

import { download, hasToken } from "./api.js";
import { h, toast } from "./dom.js";
import { shorten, withQuery } from "./format.js";

export const go = (path, query = {}) => {
  location.hash = withQuery(path, query);
};

export const heading = (title, ...extras) => h("div.heading", {}, h("h1", {}, title), extras);

export const card = (title, ...content) =>
  h("section.card", {}, title && h("h2", {}, title), content);

export const note = (...content) => h("p.note", {}, content);

export const problem = (error) =>
  h("p.problem", { role: "alert" }, error.code && [h("code", {}, error.code), " "], error.message);

export const badge = (status) => h(`span.badge.${status}`, {}, status);

export const jobLink = (id) => h("a", { href: `#/jobs/${id}` }, id);

export const tile = (name, value, detail) =>
  h("div.tile", {}, h("span", {}, name), h("strong", {}, value), detail && h("small", {}, detail));

/** A bar in a table's cell, for a share from 0 to 1. */
export const meter = (share) =>
  h("span.meter", { "aria-hidden": "true" }, h("i", { style: `width: ${100 * share || 0}%` }));

/** From pairs of a name and a value; those without a value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => (value ?? false) !== false);
  return h(
    "dl",
    {},
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * Each column has a `title` and a `cell` function of a row. It may have a `style`, which is a class,
 * and the `order` that the rows are in by it.
 */
export function table(columns, rows) {
  const cells = (row) => columns.map(({ cell, style }) => h("td", { class: style }, cell(row)));
  const titles = columns.map(({ title, style, order }) =>
    h("th", { class: style, scope: "col", "aria-sort": order }, title),
  );
  const body = rows.map((row) => h("tr", { "data-key": row?.id }, cells(row)));
  return h(
    "div.scroll",
    {},
    h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, body)),
  );
}

/** Text of any length, in a table's cell. */
export const clipped = (text) =>
  h("span.clipped", { title: shorten(text, 1000) }, shorten(text, 200));

const working = new WeakSet();

/** A handler that reports its failure, and ignores a second click while it works. */
function guarded(action) {
  return async (event) => {
    const target = event.currentTarget;
    event.preventDefault();
    if (working.has(target)) return;
    working.add(target);
    try {
      await action();
    } catch (error) {
      toast(error.message, true);
    }
    working.delete(target);
  };
}

export const button = (label, action, attributes = {}) =>
  h(
    "button",
    { type: "button", "data-key": label, onclick: guarded(action), ...attributes },
    label,
  );

export const linkButton = (label, path, query = {}) =>
  h("a.button", { href: withQuery(`#${path}`, query) }, label);

export const form = (action, ...content) => h("form", { onsubmit: guarded(action) }, content);

export const labelled = (text, control) => h("label", {}, h("span", {}, text), control);

/** The choice "" stands for none, and is shown as `blank`. */
export function select(attributes, choices, chosen, blank = "any") {
  const option = (value) => h("option", { value, selected: value === chosen }, value || blank);
  return h("select", attributes, choices.map(option));
}

export function downloadLink(label, path, name) {
  const onclick = hasToken() ? guarded(() => download(path, name)) : null;
  return h("a", { href: path, download: name, onclick }, label);
}

/** Links for a listing with cursors. The browser's Back button is the way to the page before. */
export const pager = (path, query, next) =>
  h(
    "div.actions",
    {},
    query.cursor && linkButton("Newest", path, { ...query, cursor: null }),
    next && linkButton("Older", path, { ...query, cursor: next }),
  );
