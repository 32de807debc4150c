// A form for a new job, built from /kinds. It starts from what was typed into it before Back, from
// an earlier job, from an array, or from the kind's example.

import { curlButton, curlCommand, run } from "./actions.js";
import { arrayPath, get, getKinds } from "./api.js";
import { readsArrays } from "./array.js";
import { columnsOf, refOf, typeText } from "./columns.js";
import { ARRAY_LIST, control, TABLE_LIST } from "./controls.js";
import { fill, h } from "./dom.js";
import { shorten } from "./format.js";
import { objectText, parse } from "./json.js";
import { draft } from "./memory.js";
import { card, form, go, heading, labelled, note, problem, select } from "./widgets.js";

const MOST_SUGGESTIONS = 1000;

async function startingValues(kind, query) {
  if (!query.array || !readsArrays(kind)) return kind.example;
  const array = await get(arrayPath(query.array));
  const [{ name, type }] = kind.params;
  return { [name]: type === "table" ? refOf(array) : columnsOf(array)[0]?.ref };
}

async function suggestions(query) {
  const [own, { arrays }] = await Promise.all([
    query.array ? get(arrayPath(query.array)) : [],
    get("arrays?limit=100"),
  ]);
  const columns = new Map(
    [own, arrays]
      .flat()
      .flatMap(columnsOf)
      .map((column) => [column.ref, column]),
  );
  const option = (column) => h("option", { value: column.ref }, typeText(column));
  const tables = arrays.filter((array) => array.columns);
  return [
    h("datalist", { id: ARRAY_LIST }, [...columns.values()].slice(0, MOST_SUGGESTIONS).map(option)),
    h(
      "datalist",
      { id: TABLE_LIST },
      tables.map(({ name, id }) => h("option", { value: name ?? id })),
    ),
  ];
}

function field(param, values) {
  const { element, read } = control(param, values[param.name]);
  const label = h(
    "label",
    { for: `field-${param.name}` },
    param.name,
    param.required && h("small", {}, " required"),
  );
  return { name: param.name, read, row: h("div.field", {}, label, element, note(param.help)) };
}

/** Shows the daemon's refusal beside the field that it names. */
function showRefusal(error, fields, fallback) {
  const culprit = fields.find(({ name }) => name === error.field?.split(/[.[]/)[0]);
  (culprit?.row ?? fallback).append(problem(error));
  culprit?.row.closest("details")?.setAttribute("open", "");
  culprit?.row.querySelector("input, select, textarea").focus();
}

function jobForm(kind, commonParams, values, onEdit) {
  const own = kind.params.map((param) => field(param, values));
  const common = commonParams
    .filter(({ name }) => name !== "kind")
    .map((param) => field(param, values));
  const fields = [...own, ...common];
  const json = () => {
    const given = fields
      .map(({ name, read }) => [name, read()])
      .filter(([, text]) => text !== null);
    return objectText([["kind", JSON.stringify(kind.name)], ...given]);
  };
  const [command, footer] = [h("pre"), h("div")];
  async function submit() {
    element.querySelector(".problem")?.remove();
    await run(json()).catch((error) => showRefusal(error, fields, footer));
  }
  const rows = (list) =>
    h(
      "div.fields",
      {},
      list.map(({ row }) => row),
    );
  const open = common.some(({ read }) => read() !== null);
  const element = form(
    submit,
    rows(own),
    h("details", { open }, h("summary", {}, "Label, priority, device and more"), rows(common)),
    command,
    footer,
    h("div.actions", {}, h("button.primary", {}, "Run"), curlButton(json)),
  );
  const showCommand = () => fill(command, shorten(curlCommand(json()), 2000));
  element.oninput = element.onchange = () => {
    showCommand();
    onEdit(json());
  };
  showCommand();
  return element;
}

export async function showForm(root, query) {
  const { text, save } = draft();
  const [{ kinds, common_params }, list] = await Promise.all([getKinds(), suggestions(query)]);
  const earlier = query.from ? await get(`jobs/${encodeURIComponent(query.from)}`) : null;
  const kind = kinds.find(({ name }) => name === (earlier?.kind ?? query.kind)) ?? kinds[0];
  const values = text ? parse(text) : (earlier?.request ?? (await startingValues(kind, query)));
  const onchange = (event) => go("/new", { kind: event.target.value, array: query.array });
  const chooser = labelled(
    "Kind",
    select(
      { id: "kind", onchange },
      kinds.map(({ name }) => name),
      kind.name,
    ),
  );
  root.append(
    heading("New job", h("div.filters", {}, chooser)),
    card(kind.name, note(kind.summary), jobForm(kind, common_params, values, save), list),
  );
}
