// A day of one room: occupancy, activity and alerts over the same hours.

import { h, svg } from "./dom.js";
import { CONDITIONS } from "./parts.js";
import { describe, isActive, isKnown, useAt } from "./readout.js";
import { capitalised, clock, duration } from "./words.js";

const ACTIVITIES = ["working", "face_to_face", "phone_call", "presentation", "distant_conversation"];
const LABEL_EVERY_H = 3;
const STEP_S = 900;
const REACH_PX = 4;
const MIN_SCALE_PEOPLE = 3;

const activityClass = (activity) => `activity-${ACTIVITIES.indexOf(activity) + 1}`;
const middleS = (use) => (use.start_s + use.end_s) / 2;
const isThin = (use, pixelS) => use.end_s - use.start_s < 2 * REACH_PX * pixelS;
const mostPeople = (day) => day.spans.reduce((most, span) => Math.max(most, span.people ?? 0), 0);

export function timeline() {
  let day, cursorS;
  const picture = h("div");
  const cursor = h("i.cursor", { hidden: "" });
  const readout = h("p.readout.quiet");
  const legend = h("ul.legend");
  const peak = h("small");
  const plot = h(
    "div.plot",
    { tabindex: 0, role: "slider", "aria-label": "Time of day", onpointermove: point, onpointerdown: point, onkeydown },
    picture,
    cursor,
  );

  /** A short use is too thin to hit, so pointing near it will do. */
  function point(event) {
    if (!day) return;
    const { left, width } = plot.getBoundingClientRect();
    const pixelS = (day.end_s - day.start_s) / width;
    const timeS = day.start_s + (event.clientX - left) * pixelS;
    const near = day.uses.filter((use) => isThin(use, pixelS) && Math.abs(middleS(use) - timeS) < REACH_PX * pixelS);
    near.sort((a, b) => Math.abs(middleS(a) - timeS) - Math.abs(middleS(b) - timeS));
    moveTo(near.length && !useAt(day, timeS) ? middleS(near[0]) : timeS);
  }

  /** An arrow stops at a use that it would step over. */
  function onkeydown(event) {
    const steps = { ArrowLeft: -1, ArrowRight: 1, PageDown: -4, PageUp: 4, Home: -Infinity, End: Infinity }[event.key];
    if (!steps || !day) return;
    event.preventDefault();
    const fromS = cursorS ?? (day.start_s + day.end_s) / 2;
    const toS = fromS + steps * STEP_S;
    const passed = day.uses.filter((use) => use.start_s > Math.min(fromS, toS) && use.end_s <= Math.max(fromS, toS));
    const stop = Math.abs(steps) === 1 && passed.at(steps > 0 ? 0 : -1);
    moveTo(stop ? middleS(stop) : toS);
  }

  function moveTo(timeS) {
    cursorS = Math.min(Math.max(timeS, day.start_s), day.end_s - 1);
    cursor.hidden = false;
    cursor.style.left = place(day, cursorS);
    readout.textContent = plot.ariaValueText = describe(day, cursorS);
    plot.ariaValueNow = Math.round(parseFloat(place(day, cursorS)));
  }

  function update(next) {
    if (next.date !== day?.date) {
      cursorS = undefined;
      cursor.hidden = true;
      readout.textContent = "Point at the chart, or use the arrow keys, for details.";
    }
    day = next;
    picture.replaceChildren(markers(day), occupancy(day), activity(day), axis(day));
    peak.textContent = mostPeople(day) ? `up to ${mostPeople(day)}` : "";
    legend.replaceChildren(...totals(day));
    if (cursorS !== undefined) moveTo(cursorS);
  }

  const names = h("div.lanes.quiet", {}, h("span", {}, "Alerts"), h("span", {}, "People", peak), h("span", {}, "Activity"));
  return { element: h("div", {}, h("div.timeline", {}, names, plot), readout, legend), update };
}

const place = (day, timeS) => `${(100 * (timeS - day.start_s)) / (day.end_s - day.start_s)}%`;

/** `blocks` are `[span, class, height from 0 to 1]`. One path for each class, since a day may have thousands. */
function lane(selector, day, blocks) {
  const paths = new Map();
  for (const [{ start_s, end_s }, name, height] of blocks) {
    const block = `M${start_s - day.start_s} 1v${-height}H${end_s - day.start_s}V1z`;
    paths.set(name, (paths.get(name) ?? "") + block);
  }
  const frame = { viewBox: `0 0 ${day.end_s - day.start_s} 1`, preserveAspectRatio: "none" };
  const shapes = [...paths].map(([name, d]) => svg("path", { class: name, d }));
  const future = day.now_s < day.end_s && h("i.future", { style: { left: place(day, Math.max(day.now_s, day.start_s)) } });
  return h(selector, {}, svg("svg", frame, ...shapes), future);
}

function occupancy(day) {
  const known = day.spans.filter(isKnown);
  const most = Math.max(MIN_SCALE_PEOPLE, mostPeople(day));
  const grounds = known.map((span) => [span, span.occupancy === "paused" ? "paused" : "empty", 1]);
  const occupied = known.filter((span) => span.occupancy === "occupied");
  const bars = occupied.map((span) => [span, "occupied", (0.92 * (span.people || 1)) / most]);
  return lane("div.lane.tall", day, [...grounds, ...bars]);
}

function activity(day) {
  const known = day.spans.filter((span) => span.activity || span.occupancy === "paused");
  const classOf = (span) => (isActive(span) ? activityClass(span.activity) : span.activity ? "empty" : "paused");
  return lane("div.lane", day, known.map((span) => [span, classOf(span), 1]));
}

function markers(day) {
  const marker = ({ time_s, rule, verdict }) =>
    h(`i.marker.${verdict ?? "unreviewed"}`, {
      style: { left: place(day, time_s) },
      title: `${clock(time_s, day.zone)} ${capitalised(rule)}`,
    });
  return h("div.markers", {}, day.alerts.map(marker));
}

function axis(day) {
  const tick = ({ at_s, hour }) =>
    h("span", { style: { left: place(day, at_s) } }, hour % LABEL_EVERY_H === 0 && `${hour}`.padStart(2, "0"));
  return h("div.axis.quiet", {}, day.hours.map(tick));
}

function totals(day) {
  const lengthS = (test) => day.spans.filter(test).reduce((sum, span) => sum + span.end_s - span.start_s, 0);
  const pastS = Math.max(Math.min(day.now_s, day.end_s) - day.start_s, 0);
  const activities = [...new Set(day.spans.filter(isActive).map((span) => span.activity))].sort().slice(0, 12);
  const entries = [
    ...["occupied", "empty", "paused"].map((name) => [name, CONDITIONS[name], lengthS((s) => s.occupancy === name)]),
    ["gap", "Not known", pastS - lengthS(isKnown)],
    ...activities.map((name) => [activityClass(name), capitalised(name), lengthS((s) => s.activity === name)]),
  ];
  return entries
    .filter(([, , seconds]) => seconds > 0)
    .map(([name, title, seconds]) => h("li", {}, h(`i.${name}`), title, " ", h("b", {}, duration(seconds))));
}
