// What can be done with a job, wherever it is shown.

import { hasToken, post, remove } from "./api.js";
import { h, toast } from "./dom.js";
import { source } from "./json.js";
import { hasEnded } from "./record.js";
import { button, go } from "./widgets.js";

/** Submits a job's JSON and shows it. The short wait lets a quick one appear with its result. */
export async function run(json) {
  go(`/jobs/${(await post("jobs?wait=0.2", json)).id}`);
}

const shellQuote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand(json) {
  const token = hasToken() ? '-H "Authorization: Bearer $CLERKD_TOKEN" ' : "";
  const url = new URL("jobs?wait=60", location.href).href;
  return `curl ${token}-d ${shellQuote(json)} ${shellQuote(url)}`;
}

/** Browsers offer navigator.clipboard only over HTTPS and on localhost. */
function copyBySelecting(text) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const area = h("textarea.unseen", {}, text);
  document.body.append(area);
  area.select();
  const copied = document.execCommand("copy");
  area.remove();
  focused.focus();
  if (!copied) throw new Error("The browser refused to copy.");
}

export function curlButton(getJson) {
  return button("Copy as curl", async () => {
    const command = curlCommand(getJson());
    if (navigator.clipboard) await navigator.clipboard.writeText(command);
    else copyBySelecting(command);
    toast("Copied the curl command.");
  });
}

export function jobButtons(job) {
  return [
    hasEnded(job)
      ? button("Run again", () => run(source(job.request)))
      : button("Cancel", () => post(`jobs/${job.id}/cancel`)),
    curlButton(() => source(job.request)),
  ];
}

export function deleteButton(path, question, nextView) {
  const action = async () => {
    if (!confirm(question)) return;
    await remove(path);
    go(nextView);
  };
  return button("Delete", action, { class: "danger" });
}
