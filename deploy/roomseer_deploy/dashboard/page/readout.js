// What the timeline says of one time of a day: the whole use, or the whole stretch, that it lies in.

import { CONDITIONS } from "./parts.js";
import { bareClock, capitalised, clock, counted, weekday } from "./words.js";

export const isKnown = (span) => span.occupancy !== "unknown";
export const isActive = ({ activity }) => activity && activity !== "nobody";

const holding = (timeS) => (each) => each.start_s <= timeS && timeS < each.end_s;
export const useAt = (day, timeS) => day.uses.find(holding(timeS));

export function describe(day, timeS) {
  if (timeS > day.now_s) return `${clock(timeS, day.zone)} · Still to come`;
  const use = useAt(day, timeS);
  const what = use ? describeUse(day, use) : describeStretch(day, timeS);
  return [bareClock(timeS, day.zone), ...what].filter(Boolean).join(" · ");
}

function describeUse(day, { start_s, end_s, people, activities }) {
  const most = people.length ? counted(people.at(-1), "person", "people") : CONDITIONS.occupied;
  const doings = activities.filter((activity) => isActive({ activity })).map(capitalised);
  return [people.length > 1 ? `Up to ${most}` : most, doings.join(", "), period(day, start_s, end_s)];
}

/** Time in which the room was empty, paused or not known. */
function describeStretch(day, timeS) {
  const known = day.spans.filter(isKnown);
  const occupancy = known.find(holding(timeS))?.occupancy;
  let [startS, endS] = [day.start_s, Math.min(day.end_s, day.now_s)];
  if (!occupancy) {
    startS = known.findLast((span) => span.end_s <= timeS)?.end_s ?? startS;
    endS = known.find((span) => span.start_s > timeS)?.start_s ?? endS;
    return ["Nothing is known", period(day, startS, endS)];
  }
  const alike = known.filter((span) => span.occupancy === occupancy);
  startS = alike.findLast((span, at) => span.start_s <= timeS && alike[at - 1]?.end_s !== span.start_s).start_s;
  endS = alike.find((span, at) => span.end_s > timeS && alike[at + 1]?.start_s !== span.end_s).end_s;
  return [CONDITIONS[occupancy], period(day, startS, endS)];
}

function period({ start_s, end_s, zone }, fromS, toS) {
  const otherDay = (timeS) => (timeS < start_s || timeS > end_s ? `${weekday(timeS, zone)} ` : "");
  return `${otherDay(fromS)}${bareClock(fromS, zone)} to ${otherDay(toS)}${clock(toS, zone)}`;
}
