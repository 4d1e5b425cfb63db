// A room's Pause or Resume button, and what there is to say of a pause beyond that it holds.

import { act } from "./api.js";
import { h, show } from "./dom.js";

const BY_COMMAND = "by command";

/** 0.1.0 does not say why it is paused, so its device is left to refuse. */
const canResume = ({ occupancy, pause_reason: reason }) => occupancy === "paused" && (reason ?? BY_COMMAND) === BY_COMMAND;

/** It is drawn again only when its meaning changes, or a click could fall between two drawings. */
export function showPauseButton(parent, room) {
  const { name, title, status } = room;
  const text = canResume(room) ? "Resume" : room.occupancy === "paused" ? "Keep paused" : "Pause";
  parent.hidden = status === "revoked" || (status !== "online" && room.is_pause_retained);
  const onclick = () => (text === "Resume" ? resume : pause)(name, title);
  show(parent, [text, title], () => h("button", { onclick }, text));
}

export function pauseNote(room) {
  if (room.occupancy === "paused") {
    return !canResume(room) && `It is paused ${room.pause_reason}, which cannot be ended from here.`;
  }
  if (!room.is_pause_retained) return null;
  if (room.status === "online") return "A pause has been sent, and the device has yet to confirm it.";
  return "A pause waits on the broker until the device connects. Until then it may be sensing, and cannot be resumed.";
}

function pause(name, title) {
  const outcome = ({ confirmed }) =>
    confirmed ? `${title} is paused until somebody resumes it.` : `${title} has not confirmed the pause, which waits on the broker.`;
  act(`rooms/${name}/pause`, { paused: true }, outcome);
}

/** People in the room may be counting on the pause, so a slip of the finger must not end it. */
function resume(name, title) {
  if (confirm(`Turn the sensors in ${title} on again?`)) {
    act(`rooms/${name}/pause`, { paused: false }, `${title} is sensing again.`);
  }
}
