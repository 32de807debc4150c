// Shows the view that the address names. A view is an async function of an empty element, the
// query and what its pattern captured. It may return a function that refreshes it from /stats.

import { showArray } from "./array.js";
import { showArrays } from "./arrays.js";
import { discardCharts } from "./charts.js";
import { showCompare } from "./compare.js";
import { h } from "./dom.js";
import { showForm } from "./form.js";
import { showHistory } from "./history.js";
import { showJob } from "./job.js";
import { showJobs } from "./jobs.js";
import { follow } from "./live.js";
import { showOverview } from "./overview.js";
import { showTimings } from "./timings.js";
import { heading, problem } from "./widgets.js";

const VIEWS = [
  { pattern: /^\/?$/, tab: "#/", show: showOverview },
  { pattern: /^\/history$/, tab: "#/history", show: showHistory },
  { pattern: /^\/jobs$/, tab: "#/jobs", show: showJobs },
  { pattern: /^\/jobs\/(\d+)$/, tab: "#/jobs", show: showJob },
  { pattern: /^\/timings$/, tab: "#/timings", show: showTimings },
  { pattern: /^\/compare$/, tab: "#/timings", show: showCompare },
  { pattern: /^\/arrays$/, tab: "#/arrays", show: showArrays },
  { pattern: /^\/arrays\/(.+)$/, tab: "#/arrays", show: showArray },
  { pattern: /^\/new$/, tab: "#/new", show: showForm },
];

const main = document.querySelector("main");
let page = { refresh: null, pending: null, busy: false };

/** One refresh at a time, with the latest figures, so a slow daemon is never asked faster. */
async function catchUp(current) {
  if (current.busy || !current.refresh) return;
  current.busy = true;
  while (current.pending) {
    const stats = current.pending;
    current.pending = null;
    await current.refresh(stats).catch((error) => console.warn(error)); // the next event retries
  }
  current.busy = false;
}

async function render(root, current) {
  const address = new URL(location.hash.slice(1), "http://view");
  const view = VIEWS.find(({ pattern }) => pattern.test(address.pathname));
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.getAttribute("href") === view?.tab ? "page" : "false");
  }
  if (!view) throw new Error("There is no view at this address.");
  const subject = decodeURIComponent(view.pattern.exec(address.pathname)[1] ?? "");
  current.refresh = await view.show(root, Object.fromEntries(address.searchParams), subject);
}

async function navigate() {
  const focused = main.contains(document.activeElement) && document.activeElement.id;
  const root = h("div.view", { "aria-busy": "true" });
  const current = (page = { refresh: null, pending: null, busy: false });
  main.replaceChildren(root);
  discardCharts();
  await render(root, current).catch((error) => {
    root.replaceChildren(heading("Cannot show this"), problem(error));
  });
  if (current !== page) return;
  root.setAttribute("aria-busy", "false");
  document.title = `${root.querySelector("h1").textContent} · clerkd`;
  if (document.activeElement === document.body || document.activeElement.closest("nav")) {
    ((focused && document.getElementById(focused)) || main).focus({ preventScroll: true });
  }
  catchUp(current);
}

function showConnection(state) {
  const badge = document.getElementById("connection");
  if (badge.textContent !== state) badge.textContent = state;
  badge.className = `badge ${state}`;
}

window.onhashchange = navigate;
navigate();
follow(
  (stats) => {
    showConnection(stats.paused ? "paused" : "live");
    page.pending = stats;
    catchUp(page);
  },
  () => showConnection("offline"),
);
