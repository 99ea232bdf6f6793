// Fetches as much of a result as is worth drawing: every `stride`-th row of each view.

import { getArray, getJson, jobPath } from "./api.js";
import { range } from "./dom.js";

const MOST_ROWS = 4000;
const MOST_VALUES = 2_000_000;

// Each view has its rows `before` (null if the input is gone) and `after`, with ids and labels.
// Each link is [view, row, other view, other row], counting sampled rows.
export async function loadSample(job, signal) {
  const get = (route, name, stride) =>
    getArray(`${jobPath(job.id, route, name)}?stride=${stride}`, { signal });
  const aligned = job.kind === "alignment";

  async function loadView({ name, columns }) {
    const [rows, dimension] = job.result.arrays[`${name}.embedding`].shape;
    const width = Math.max(
      dimension,
      aligned ? columns : job.result.arrays[`${name}.mds`].shape[1],
    );
    const stride = Math.ceil(rows / Math.max(1, Math.min(MOST_ROWS, MOST_VALUES / width)));
    const [before, after, facts, partners] = await Promise.all([
      aligned
        ? get("inputs", name, stride).catch(() => null)
        : get("arrays", `${name}.mds`, stride),
      get("arrays", `${name}.embedding`, stride),
      getJson(`${jobPath(job.id, "views", name)}?stride=${stride}`, { signal }),
      get("arrays", `${name}.${aligned ? "match" : "objects"}`, stride),
    ]);
    return { name, rows, stride, before, after, partners: partners.values, ...facts };
  }

  const views = await Promise.all(job.views.map(loadView));
  if (!aligned) return { views, aligned, links: sameObjects(views) };
  const confidence = await get("arrays", "source.confidence", views[0].stride);
  return { views, aligned, links: matches(views), confidence: confidence.values };
}

function matches([source, target]) {
  const links = range(source.after.rows).map((row) => [
    0,
    row,
    1,
    source.partners[row] / target.stride,
  ]);
  return links.filter(([, , , partner]) => partner >= 0 && Number.isInteger(partner));
}

function sameObjects(views) {
  return views.slice(1).flatMap((view, earlier) => {
    const rowOf = new Map(Array.from(views[earlier].partners, (object, row) => [object, row]));
    const links = Array.from(view.partners, (object, row) => [
      earlier,
      rowOf.get(object),
      earlier + 1,
      row,
    ]);
    return links.filter(([, row]) => row !== undefined);
  });
}
