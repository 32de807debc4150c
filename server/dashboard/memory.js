// What a view keeps with its entry in the browser's history, so that Back finds it as it was left.

import { withQuery } from "./format.js";

/** Puts these arguments in the view's address, without showing the view anew. */
export function remember(changes) {
  const { pathname, searchParams } = new URL(location.hash.slice(1), "http://view");
  const query = { ...Object.fromEntries(searchParams), ...changes };
  history.replaceState(history.state, "", withQuery(`#${pathname}`, query));
}

/** A form's text. Browsers limit how often an entry may change, so the entry holds only a key. */
export function draft() {
  if (!history.state)
    history.replaceState(`draft ${crypto.getRandomValues(new Uint32Array(2))}`, "");
  const key = history.state;
  return { text: sessionStorage.getItem(key), save: (text) => sessionStorage.setItem(key, text) };
}
