// The project's tree, coloured by the test time that an edit costs.

import { el, fill, find } from "../dom.mjs";
import { briefly, data } from "./data.mjs";
import { choose } from "./search.mjs";

/**
 * @typedef {object} Place
 * @property {string} name
 * @property {Place} [parent]
 * @property {Map<string, Place>} children
 * @property {number} [file]
 * @property {number} area
 * @property {number} cost Seconds, times the area.
 *
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 */

const LABEL_HEIGHT = 19;
/** In square pixels: a smaller folder shows as one tile, and a smaller tile is not shown. */
const LEAST_AREA = { folder: 4000, tile: 60 };
/** One huge file must not crowd out the code. */
const BYTES = { least: 300, most: 60_000 };

const allSeconds = data.tests.reduce((sum, test) => sum + test[1], 0);

function plantTree() {
  /** @type {Place} */
  const root = { name: data.project, children: new Map(), area: 0, cost: 0 };
  data.files.forEach(({ bytes, path, seconds }, file) => {
    if (bytes === null) return;
    let place = root;
    for (const name of path.split("/")) {
      if (!place.children.has(name))
        place.children.set(name, { name, parent: place, children: new Map(), area: 0, cost: 0 });
      place = /** @type {Place} */ (place.children.get(name));
    }
    place.file = file;
    const area = Math.min(Math.max(bytes, BYTES.least), BYTES.most);
    for (const above of lineage(place)) {
      above.area += area;
      above.cost += area * seconds;
    }
  });
  return root;
}

/** @param {Place} place @returns {Place[]} */
const lineage = (place) => (place.parent ? [...lineage(place.parent), place] : [place]);

/**
 * Lays places out in rows along the shorter side, each row as near to squares as it can be.
 * @param {Place[]} places The largest first.
 * @param {Box} box
 * @returns {Generator<[Place, Box]>}
 */
function* tile(places, { x, y, width, height }) {
  const scale = (width * height) / places.reduce((sum, place) => sum + place.area, 0);
  for (let start = 0, end = 0; start < places.length; start = end) {
    const [side, isWide] = [Math.min(width, height), width > height];
    let [sum, worst] = [0, Infinity];
    for (; end < places.length; end++) {
      const square = ((sum + places[end].area) * scale) ** 2 / side ** 2;
      const skew = Math.max(
        (places[start].area * scale) / square,
        square / (places[end].area * scale),
      );
      if (skew > worst) break;
      [sum, worst] = [sum + places[end].area, skew];
    }
    const depth = (sum * scale) / side;
    let offset = 0;
    for (const place of places.slice(start, end)) {
      const length = (side * place.area) / sum;
      yield [
        place,
        isWide
          ? { x, y: y + offset, width: depth, height: length }
          : { x: x + offset, y, width: length, height: depth },
      ];
      offset += length;
    }
    if (isWide) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
}

/**
 * @param {Place} place
 * @param {string} label
 * @param {Box} box
 * @param {boolean} isHeading
 */
function tileButton(place, label, { x, y, width, height }, isHeading) {
  const seconds = place.cost / place.area;
  const path = lineage(place)
    .slice(1)
    .map((it) => it.name)
    .join("/");
  const title = `${path}: ${seconds > 0 ? briefly(seconds) : "no test"}`;
  const className = isHeading ? "folder" : seconds > 0 ? "" : "untouched";
  const onclick = () =>
    place.file === undefined ? showFolder(place, true) : choose({ kind: "file", at: place.file });
  const hasRoom = width > 36 && height >= LABEL_HEIGHT;
  const properties = { className, title, ariaLabel: title, onclick, tabIndex: hasRoom ? 0 : -1 };
  const button = el("button", properties, hasRoom && el("span", "clip", label));
  button.style.cssText = `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px`;
  // The root spreads the many cheap files over more of the ramp.
  button.style.setProperty(
    "--heat",
    `${Math.min(100, 100 * Math.sqrt(seconds / allSeconds)) || 0}%`,
  );
  return button;
}

/**
 * @param {Place} folder
 * @param {Box} box
 * @returns {Generator<HTMLElement>}
 */
function* tiles(folder, box) {
  const children = [...folder.children.values()].sort((one, other) => other.area - one.area);
  for (let [place, { x, y, width, height }] of tile(children, box)) {
    let label = place.name;
    while (place.children.size === 1) {
      [place] = place.children.values();
      label += `/${place.name}`;
    }
    const isRoomy =
      width * height > LEAST_AREA.folder && Math.min(width, height) > 2 * LABEL_HEIGHT;
    if (place.file === undefined && isRoomy) {
      yield tileButton(place, label, { x, y, width, height: LABEL_HEIGHT }, true);
      yield* tiles(place, {
        x: x + 2,
        y: y + LABEL_HEIGHT,
        width: width - 4,
        height: height - LABEL_HEIGHT - 2,
      });
    } else if (width * height >= LEAST_AREA.tile) {
      yield tileButton(place, label, { x, y, width, height }, false);
    }
  }
}

/** @type {Place} */
let shownFolder;

/**
 * @param {Place} folder
 * @param {boolean} [takesFocus]
 */
function showFolder(folder, takesFocus) {
  shownFolder = folder;
  const crumb = (/** @type {Place} */ place) =>
    el("button", { className: "small", onclick: () => showFolder(place, true) }, place.name);
  const crumbs = lineage(folder).map(crumb);
  fill(find("crumbs"), ...crumbs).hidden = !folder.parent;
  if (takesFocus) crumbs.at(-1)?.focus({ preventScroll: true });
  const { clientWidth: width, clientHeight: height } = find("map");
  const shown = [...tiles(folder, { x: 0, y: 0, width, height })];
  fill(find("map"), ...shown);
  if (shown.length === 0)
    fill(find("map"), el("p", "quiet", "There are no files, or too many to draw."));
}

export function showMap() {
  fill(find("legend"), "0", el("span", "ramp"), `${briefly(allSeconds)}, the whole suite`);
  showFolder(plantTree());
  addEventListener("resize", () => showFolder(shownFolder));
}
