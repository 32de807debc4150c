// What takes up the disk.

import { get } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, sum } from "./format.js";
import { card, clipped, jobLink, linkButton, meter, note, table } from "./widgets.js";

export const copiesText = (copies) =>
  `${count(copies)} replaced ${copies === 1 ? "copy" : "copies"}`;

function shares({ arrays, replaced, jobs, record_bytes, free_bytes }) {
  const parts = [
    ["arrays", arrays.bytes - replaced.bytes],
    ["replaced copies", replaced.bytes],
    ["jobs' files", jobs.bytes],
    ["the record", record_bytes],
  ];
  const used = sum(parts.map(([, size]) => size));
  const share = ([, size], place) =>
    h(`i.series-${place}`, { style: `width: ${(100 * size) / used}%` });
  const legend = ([name, size], place) =>
    h("span", {}, h(`i.swatch.series-${place}`), `${name} `, h("strong", {}, bytes(size)));
  return card(
    ["Disk ", h("small", {}, `${bytes(used)} in use, ${bytes(free_bytes)} free`)],
    h("div.timebar", { "aria-hidden": "true" }, parts.map(share)),
    h(
      "div.links",
      {},
      parts.map(legend),
      replaced.count > 0 &&
        linkButton(`Show the ${copiesText(replaced.count)}`, "/arrays", { replaced: true }),
    ),
  );
}

function largest(title, { largest: users }, columns, otherwise) {
  const sized = [
    ...columns,
    { title: "", style: "optional", cell: (user) => meter(user.bytes / users[0].bytes) },
    { title: "Size", style: "number", cell: (user) => bytes(user.bytes) },
  ];
  return card(title, users.length ? table(sized, users) : note(otherwise));
}

const ARRAY_COLUMNS = [
  { title: "Array", cell: ({ id }) => h("a", { href: `#/arrays/${id}` }, id) },
  {
    title: "Name",
    style: "wide",
    cell: ({ name, replaced }) => name && clipped(replaced ? `${name} (replaced)` : name),
  },
];

const JOB_COLUMNS = [
  { title: "Job", cell: ({ id }) => jobLink(id) },
  { title: "Kind", cell: ({ kind }) => kind },
  { title: "Label", style: "wide", cell: ({ label }) => label && clipped(label) },
];

export async function diskCards() {
  const disk = await get("stats/disk");
  return [
    shares(disk),
    h(
      "div.panels",
      {},
      largest("The largest arrays", disk.arrays, ARRAY_COLUMNS, "No array is stored."),
      largest("The largest jobs", disk.jobs, JOB_COLUMNS, "No job holds an array of over 64 KiB."),
    ),
  ];
}
