// The geometry of regions. A region's corners are [x, y], from (0, 0) at the top left to (1, 1).

const EDGE = 0.01;

const rounded = (value) => Math.round(value * 1000) / 1000;
const clamped = (value, low, high) => Math.min(Math.max(value, low), high);

/** Near an edge it goes onto the edge, or a privacy mask would leave a slit open there. */
export const inPicture = (point) => point.map((value) => (value < EDGE ? 0 : value > 1 - EDGE ? 1 : rounded(value)));

export const middle = (corners) => [0, 1].map((axis) => corners.reduce((sum, each) => sum + each[axis], 0) / corners.length);

function bounds(corners, axis) {
  const values = corners.map((corner) => corner[axis]);
  return [Math.min(...values), Math.max(...values)];
}

/** The smallest that holds these points, with its corners in the order that the settings give them. */
export function rectangle(points) {
  const [[left, right], [top, bottom]] = [bounds(points, 0), bounds(points, 1)];
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

/** It stops at the picture's edge, and keeps its shape. */
export function moved(corners, shift) {
  const allowed = shift.map((step, axis) => {
    const [low, high] = bounds(corners, axis);
    return clamped(step, -low, 1 - high);
  });
  return corners.map((corner) => corner.map((value, axis) => rounded(value + allowed[axis])));
}

/** A rectangle stays one. */
export function withCornerAt(corners, index, point) {
  const isRectangle = String(corners) === String(rectangle(corners));
  return isRectangle ? rectangle([corners[(index + 2) % 4], point]) : corners.with(index, point);
}
