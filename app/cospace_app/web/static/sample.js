// Fetches as much of a result as is worth drawing: every `stride`-th row of each view.

import { getArray, getJson, getMatches, jobPath } from "./api.js";
import { viewTitle } from "./words.js";

const MOST_ROWS = 4000;
const MOST_VALUES = 2_000_000;

// Each view has its rows `before` (or null) and `after`, with ids, labels and any `matches`.
// Each link is [view, row, other view, other row], counting sampled rows.
export async function loadSample(job, signal) {
  const get = (route, name, stride) =>
    getArray(`${jobPath(job.id, route, name)}?stride=${stride}`, { signal });
  const aligned = job.kind === "alignment";

  async function loadView({ name, kind, columns }) {
    const [rows, dimension] = job.result.arrays[`${name}.embedding`].shape;
    const mds = job.result.arrays[`${name}.mds`];
    const raw = !mds && kind === "features";
    const width = Math.max(dimension, raw ? columns : (mds?.shape[1] ?? 0));
    const stride = Math.ceil(rows / Math.max(1, Math.min(MOST_ROWS, MOST_VALUES / width)));
    const [before, after, facts, matches, objects] = await Promise.all([
      raw
        ? get("inputs", name, stride).catch(() => null)
        : mds && get("arrays", `${name}.mds`, stride),
      get("arrays", `${name}.embedding`, stride),
      getJson(`${jobPath(job.id, "views", name)}?stride=${stride}`, { signal }),
      aligned && getMatches(job, { view: name, stride }, signal),
      !aligned && get("arrays", `${name}.objects`, stride),
    ]);
    const partners = { matches: matches.rows, objects: objects.values };
    return {
      title: viewTitle(job, name),
      kind,
      rows,
      stride,
      before,
      after,
      ...facts,
      ...partners,
    };
  }

  const views = await Promise.all(job.views.map(loadView));
  return { views, aligned, links: aligned ? matched(views) : sameObjects(views) };
}

// Two sets are linked from the source, and more from each later one to the first.
function matched(views) {
  const pairs = views.length === 2 ? [[0, 1]] : views.slice(1).map((_, index) => [index + 1, 0]);
  return pairs.flatMap(([view, other]) =>
    views[view].matches
      .map(({ target_row }, row) => [view, row, other, (target_row ?? NaN) / views[other].stride])
      .filter(([, , , partner]) => Number.isInteger(partner)),
  );
}

function sameObjects(views) {
  return views.slice(1).flatMap((view, earlier) => {
    const rowOf = new Map(Array.from(views[earlier].objects, (object, row) => [object, row]));
    const links = Array.from(view.objects, (object, row) => [
      earlier,
      rowOf.get(object),
      earlier + 1,
      row,
    ]);
    return links.filter(([, row]) => row !== undefined);
  });
}
