// Talks to the daemon. Paths are relative, so the page also works under a proxy's prefix.

import { h } from "./dom.js";
import { parse } from "./json.js";

let token = sessionStorage.getItem("token");
let asking = null;

export const hasToken = () => token !== null;

/** Resolves once there is a token other than the refused one. All who wait share one dialog. */
function replaceToken(refused) {
  if (token !== refused) return Promise.resolve();
  asking ??= new Promise((resolve) => {
    const dialog = document.querySelector("dialog");
    const input = dialog.querySelector("input");
    dialog.querySelector(".problem").textContent = refused ? "That token was refused." : "";
    dialog.onclose = () => asking && !dialog.open && dialog.showModal();
    dialog.onsubmit = (event) => {
      event.preventDefault();
      token = input.value.trim();
      sessionStorage.setItem("token", token);
      input.value = "";
      asking = null;
      dialog.close();
      resolve(undefined);
    };
    dialog.showModal();
  });
  return asking;
}

const unreachable = () => new Error("The daemon cannot be reached. Is it running?");

/** An Error with the daemon's message, code and field; a proxy's refusal has only its status. */
function refusal(status, text) {
  const error = text.startsWith('{"error"') ? parse(text).error : {};
  return Object.assign(new Error(error.message ?? `The server answered ${status}.`), error);
}

/** A successful response. Throws otherwise, except that it asks for a token when one is needed. */
export async function send(path, options = {}) {
  const offered = token;
  const headers = offered ? { Authorization: `Bearer ${offered}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw unreachable();
  });
  if (response.ok) return response;
  if (response.status !== 401) throw refusal(response.status, await response.text());
  await replaceToken(offered);
  return send(path, options);
}

async function exchange(method, path, body) {
  const text = await (await send(path, { method, body })).text();
  return text ? parse(text) : null;
}

export const get = (path) => exchange("GET", path);
export const post = (path, body) => exchange("POST", path, body);
export const remove = (path) => exchange("DELETE", path);

/** A request that outlives the page, and whose answer nobody reads. */
export const sendLast = (method, path) => send(path, { method, keepalive: true }).catch(() => {});

export const arrayPath = (ref) => `arrays/${encodeURIComponent(ref)}`;

let kinds = null;

/** The answer of /kinds, which only another release would change. */
export async function getKinds() {
  kinds ??= await get("kinds");
  return kinds;
}

/** Through XMLHttpRequest, since fetch does not report an upload's progress. */
export function upload(method, path, file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, path);
    // A browser may repeat a request by itself, which must not append the rows twice.
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    if (method === "POST") request.setRequestHeader("Idempotency-Key", key);
    if (token) request.setRequestHeader("Authorization", `Bearer ${token}`);
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onerror = () => reject(unreachable());
    request.onabort = () => reject(new Error("The upload was cancelled."));
    request.onload = () => {
      if (request.status === 201) resolve(parse(request.responseText));
      else reject(refusal(request.status, request.responseText));
    };
    signal.onabort = () => request.abort();
    request.send(file);
  });
}

/** A link cannot carry a token, so with one the file passes through the browser's own storage. */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send(path)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
