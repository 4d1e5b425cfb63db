// Drawing, moving and reshaping regions on the picture.

import { svg } from "./dashboard/dom.js";
import { inPicture, middle, moved, rectangle, withCornerAt } from "./shapes.js";

const SLACK_PX = 6;
const NUDGE = 0.005;
const ARROWS = { ArrowLeft: [-NUDGE, 0], ArrowRight: [NUDGE, 0], ArrowUp: [0, -NUDGE], ArrowDown: [0, NUDGE] };

const margin = document.getElementById("margin");
const overlay = document.getElementById("regions");

/** Each region is `{ kind, name, corners }`. The draft is one that is being drawn. */
export const editor = { regions: [], selected: null, draft: null };

/** Changes the editor's state, and has the page drawn again. */
export function update(changes = {}) {
  Object.assign(editor, changes);
  margin.classList.toggle("drawing", editor.draft !== null);
  const { regions, selected, draft } = editor;
  const inOrder = [...regions.filter((region) => region !== selected), selected, draft];
  overlay.replaceChildren(...inOrder.filter((region) => region?.corners.length).map(drawRegion));
  dispatchEvent(new Event("edited"));
}

export const remove = (region) => update({ regions: editor.regions.filter((each) => each !== region), selected: null });

function drawRegion(region) {
  const { kind, name, corners } = region;
  const [isDraft, isSelected] = [region === editor.draft, region === editor.selected];
  const outline = svg(isDraft ? "polyline" : "polygon", { points: corners.join(" ") });
  outline.onpointerdown = (event) => grab(event, region, (_, shift) => moved(corners, shift));
  const [x, y] = percent(middle(corners));
  return svg(
    "g",
    { class: isSelected ? `${kind} selected` : kind },
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, outline),
    isDraft ? "" : svg("text", { x, y }, name),
    ...(isSelected || isDraft ? corners.flatMap((_, index) => handles(region, index)) : []),
  );
}

/** One on a corner, and one on the side that follows it, from which a new corner can be pulled. */
function handles(region, index) {
  const { corners } = region;
  const corner = handle(corners[index], "corner", 6);
  if (region === editor.draft) return [corner];
  corner.onpointerdown = (event) => grab(event, region, (point) => withCornerAt(corners, index, point));
  corner.ondblclick = () => {
    if (corners.length > 3) region.corners = corners.toSpliced(index, 1);
    update();
  };
  const side = handle(middle([corners[index], corners[(index + 1) % corners.length]]), "side", 4);
  side.onpointerdown = (event) => grab(event, region, (point) => corners.toSpliced(index + 1, 0, point));
  return [corner, side];
}

function handle(point, role, r) {
  const [cx, cy] = percent(point);
  return svg("circle", { class: role, cx, cy, r });
}

const percent = (point) => point.map((value) => `${100 * value}%`);

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = overlay.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

function isNear([x, y], [otherX, otherY]) {
  const { width, height } = overlay.getBoundingClientRect();
  return Math.hypot((x - otherX) * width, (y - otherY) * height) < SLACK_PX;
}

/** Until the button is released, the region's corners are `shaped(point, shift)`. A mere click changes nothing. */
function drag(event, region, shaped, ended = () => {}) {
  const [start, listening] = [pointOf(event), new AbortController()];
  let hasMoved = false;
  const onMove = (move) => {
    const point = pointOf(move);
    if (!(hasMoved ||= !isNear(point, start))) return;
    region.corners = shaped(inPicture(point), [point[0] - start[0], point[1] - start[1]]);
    update();
  };
  const onEnd = () => {
    listening.abort();
    ended(hasMoved);
  };
  addEventListener("pointermove", onMove, { signal: listening.signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, onEnd, { signal: listening.signal });
}

function grab(event, region, shaped) {
  if (editor.draft || event.button) return;
  event.stopPropagation();
  if (region !== editor.selected) update({ selected: region });
  drag(event, region, shaped);
}

function finishDraft() {
  const { regions, draft } = editor;
  if (!draft || draft.corners.length < 3) return;
  update({ regions: [...regions, draft], selected: draft, draft: null });
  dispatchEvent(new Event("drawn"));
}

margin.onpointerdown = (event) => {
  const { draft } = editor;
  if (event.button) return;
  if (!draft) return update({ selected: null });
  event.preventDefault(); // or the click would take the focus from the new region's name
  const [point, { corners }] = [inPicture(pointOf(event)), draft];
  if (corners.length && [corners[0], corners.at(-1)].some((corner) => isNear(corner, point))) return finishDraft();
  if (!corners.length) drag(event, draft, (end) => rectangle([point, end]), (hasMoved) => hasMoved && finishDraft());
  draft.corners = [...corners, point];
  update();
};

addEventListener("keydown", (event) => {
  const { selected, draft } = editor;
  if (event.target.closest("input, dialog") || margin.closest("[inert]")) return;
  if (event.key === "Escape") update({ selected: null, draft: null });
  else if (draft?.corners.length && event.key === "Enter") finishDraft();
  else if (selected && ["Delete", "Backspace"].includes(event.key)) remove(selected);
  else if (selected && event.key in ARROWS) {
    selected.corners = moved(selected.corners, ARROWS[event.key]);
    update();
  } else return;
  event.preventDefault();
});
