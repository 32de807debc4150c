// Follows the `stats` events of /events. They come a few times a second at most, however busy the
// daemon is, and the views take each as their cue to refresh.

import { send } from "./api.js";
import { parse } from "./json.js";

const RETRY_MS = 1000;
const SILENCE_MS = 15000; // three heartbeats

let current = new AbortController();

/** Gets fresh figures at once, after a change that causes no event. */
export const reconnect = () => current.abort("again");

/** Through fetch, since EventSource cannot send a token. */
async function read(controller, onStats) {
  const response = await send("events?types=stats", { signal: controller.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = ""; ; ) {
    const watchdog = setTimeout(() => controller.abort(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const events = (pending + value).split("\n\n");
    pending = events.pop();
    const latest = events.filter((event) => event.startsWith("event: stats\n")).at(-1);
    if (latest) onStats(parse(latest.slice(latest.indexOf("{"))));
  }
}

/** A hidden tab lets go, since a browser opens only six connections to one host. */
export async function follow(onStats, onLost) {
  for (;;) {
    while (document.hidden) {
      await new Promise((resolve) => (document.onvisibilitychange = resolve));
    }
    current = new AbortController();
    document.onvisibilitychange = reconnect;
    await read(current, onStats).catch(() => {}); // however it ends, it is opened again
    if (current.signal.reason === "again") continue;
    onLost();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
