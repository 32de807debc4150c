// A form control for each type of field in /kinds. A control is its `element`, and `read`, which
// gives the field's JSON, or null to leave it out. Numbers stay text throughout, so none is rounded.

import { h } from "./dom.js";
import { entries, objectText, source } from "./json.js";
import { button, select } from "./widgets.js";

export const ARRAY_LIST = "known-arrays"; // the id of a datalist of references
export const TABLE_LIST = "known-tables";

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;

/** What is not a number goes as a string: NaN is one, and the daemon explains the rest. */
const numberJson = (text) => (NUMBER.test(text.trim()) ? text.trim() : JSON.stringify(text.trim()));

/** Why the text is not JSON, or "" if it is. */
function jsonFault(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return error.message;
  }
}

/** A list or an object as it stands, and anything else as a name. */
const looseJson = (text) =>
  /^\s*[[{]/.test(text) && !jsonFault(text) ? text.trim() : JSON.stringify(text);

function textControl(attributes, value, toJson) {
  const text = typeof value === "string" ? value : value === undefined ? "" : source(value);
  const element = h("input", {
    value: text,
    autocomplete: "off",
    spellcheck: "false",
    ...attributes,
  });
  return { element, read: () => (element.value === "" ? null : toJson(element.value)) };
}

function arrayControl(attributes, value) {
  const placeholder = "an array's name, or a list such as [1, 2, 3]";
  return textControl({ ...attributes, list: ARRAY_LIST, placeholder }, value, looseJson);
}

function tableControl(attributes, value) {
  const placeholder = "a table's name, such as cards.csv or job_17";
  return textControl({ ...attributes, list: TABLE_LIST, placeholder }, value, looseJson);
}

function choiceControl(attributes, value, param) {
  const blank = param.default ? `default (${param.default})` : "";
  const element = select(attributes, ["", ...param.choices], value, blank);
  return { element, read: () => (element.value ? JSON.stringify(element.value) : null) };
}

function choicesControl({ id }, value, param) {
  const chosen = [value].flat();
  const boxes = param.choices.map((choice) =>
    h("input", { type: "checkbox", value: choice, checked: chosen.includes(choice) }),
  );
  const labels = boxes.map((box) => h("label.check", {}, box, box.value));
  function read() {
    const names = boxes.filter((box) => box.checked).map((box) => box.value);
    if (!names.length) return null;
    return JSON.stringify(names.length > 1 || Array.isArray(value) ? names : names[0]);
  }
  return {
    element: h("div.actions", { id, role: "group", "aria-label": param.name }, labels),
    read,
  };
}

function booleanControl({ id }, value, param) {
  const usual = param.default ?? false;
  const element = h("input", { id, type: "checkbox", checked: value ?? usual });
  return { element, read: () => (element.checked === usual ? null : String(element.checked)) };
}

/** Rows of a name and an array. `read` gives those that have an array, as pairs with its JSON. */
function namedArrays({ id }, pairs) {
  const rows = [];
  const list = h("div.named");
  function add(name, value) {
    const array = arrayControl({ id: rows.length ? null : id, "aria-label": "array" }, value);
    const title = h("input", { value: name, placeholder: "name", "aria-label": "name" });
    rows.push({ title, array });
    list.append(array.element, title);
    return array.element;
  }
  for (const [name, value] of pairs.length ? pairs : [[]]) add(name, value);
  const nameOf = ({ title, array }) =>
    title.value || array.element.value.split(":").at(-1).replace(/\W/g, "_");
  return {
    element: h(
      "div",
      {},
      list,
      button("Add another", () => add().focus()),
    ),
    read: () =>
      rows.filter(({ array }) => array.read()).map((row) => [nameOf(row), row.array.read()]),
    isNamed: () => rows.some(({ title }) => title.value),
  };
}

function columnsControl(attributes, value) {
  const { element, read } = namedArrays(attributes, entries(value));
  return { element, read: () => (read().length ? objectText(read()) : null) };
}

function keysControl(attributes, value) {
  const rows = namedArrays(attributes, value?.columns ? entries(value.columns) : [[null, value]]);
  function read() {
    const pairs = rows.read();
    if (!pairs.length) return null;
    return pairs.length > 1 || rows.isNamed() ? `{"columns":${objectText(pairs)}}` : pairs[0][1];
  }
  return { element: rows.element, read };
}

/** A list, such as a pipeline's steps, with a line for each item. */
function listControl(attributes, value) {
  const text = Array.isArray(value) ? `[\n  ${value.map(source).join(",\n  ")}\n]` : value;
  const element = h("textarea", { ...attributes, rows: 8, spellcheck: "false" }, text);
  element.oninput = () => element.setCustomValidity(jsonFault(element.value));
  return { element, read: () => (element.value === "" ? null : looseJson(element.value)) };
}

const typed = (toJson) => (attributes, value) => textControl(attributes, value, toJson);

const jsonControl = (attributes, value, param) =>
  (param.schema?.type === "array" ? listControl : typed(looseJson))(attributes, value);

const CONTROLS = {
  array: arrayControl,
  columns: columnsControl,
  keys: keysControl,
  table: tableControl,
  integer: typed(numberJson),
  number: typed(numberJson),
  boolean: booleanControl,
  choice: choiceControl,
  choices: choicesControl,
  json: jsonControl,
};

export function control(param, value) {
  const attributes = {
    id: `field-${param.name}`,
    required: param.required,
    placeholder: param.default,
  };
  return (CONTROLS[param.type] ?? typed(JSON.stringify))(attributes, value ?? undefined, param);
}
