// What can be done about an alert: a verdict, its undoing, and a mute.

import { act } from "./api.js";
import { capitalised, dayAndClock, spaced } from "./words.js";

export const alertTitle = ({ message, rule, event }) =>
  event && message === `Event: ${event.type}` ? capitalised(event.type) : message || capitalised(rule);

const MAX_QUOTED = 60;

export function alertName(alert) {
  const letters = [...alertTitle(alert)];
  return `“${letters.slice(0, MAX_QUOTED).join("")}${letters.length > MAX_QUOTED ? "…" : ""}” in ${alert.room_title}`;
}

/** `alert` still has the earlier verdict and label, which Undo brings back. */
export const judge = (alert, judgement) => record(alert, judgement, "Marked as", () => record(alert, alert, "Back to"));

function record(alert, { verdict, label }, opening, undo) {
  const success = (saved) =>
    `${opening} ${verdict ?? "no verdict"}${saved.label ? ` (really “${spaced(saved.label)}”)` : ""}: ` +
    `${alertName(alert)}, ${dayAndClock(alert.time_s, alert.time_zone)}.`;
  return act(`alerts/${alert.number}/verdict`, { is_right: verdict && verdict === "right", label }, success, undo);
}

export function mute(room, rule, forS, roomTitle = room) {
  const success = ({ warning }) =>
    `${capitalised(rule)} is ${forS ? "muted" : "on again"} in ${roomTitle}.${warning ? ` ${warning}` : ""}`;
  return act(`rooms/${room}/mute`, { rule, for_s: forS }, success);
}
