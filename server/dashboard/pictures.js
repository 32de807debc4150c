// The pictures of each kind's result. A kind without its own gets a line for each numeric output.
// A picture is what drawChart takes, with a `title`, and perhaps a `caption` and a `headline`.

import { excerpt } from "./ask.js";
import { bingoPictures } from "./bingo.js";
import { drawChart } from "./charts.js";
import { isPlottable, rowsOf } from "./columns.js";
import { h } from "./dom.js";
import { queryPictures, reductionPictures } from "./groups.js";
import { matchPictures } from "./matches.js";
import { card, note, problem } from "./widgets.js";

const MOST_POINTS = 1000;
const MOST_LINES = 6;

function lines(_job, outputs) {
  async function line(output) {
    const values = await rowsOf(output, 0, MOST_POINTS);
    const series = [{ label: output.name, type: "line", values }];
    const caption = excerpt(output, MOST_POINTS);
    return { title: `${output.name} by position`, labels: [...values.keys()], series, caption };
  }
  return outputs.filter(isPlottable).slice(0, MOST_LINES).map(line);
}

const PICTURES = {
  bingo: bingoPictures,
  pair_match: matchPictures,
  reduce_by_key: reductionPictures,
  query: queryPictures,
  join: () => [],
  set_op: () => [],
};

/** Each has its place at once, so that what is below stays put while the daemon works on it. */
export async function drawPictures(parent, job, outputs) {
  const pictures = (PICTURES[job.kind] ?? lines)(job, outputs).map((picture) =>
    Promise.resolve(picture).catch((error) => ({ error })),
  );
  const places = pictures.map(() => card(null, h("div.chart.pending", {}, "Drawing…")));
  const panels = parent.appendChild(h("div.panels", {}, places));
  for (const [index, place] of places.entries()) {
    const { error, title, caption, headline, ...chart } = await pictures[index];
    if (headline) panels.before(h("p.headline", {}, headline));
    if (error) place.replaceChildren(problem(error));
    else if (!chart.labels.length) place.remove();
    else {
      place.replaceChildren(h("h2", {}, title));
      drawChart(place, title, chart);
      if (caption) place.append(note(caption));
    }
  }
}
