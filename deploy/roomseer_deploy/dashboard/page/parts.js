// Small parts that several views share.

import { h, showList } from "./dom.js";
import { capitalised, counted, dayAndClock, percent } from "./words.js";

export const CONDITIONS = {
  occupied: "Occupied",
  empty: "Empty",
  paused: "Paused",
  unknown: "Unknown",
  silent: "Silent",
  offline: "Offline",
  unseen: "Not seen yet",
};

export const conditionOf = (room) => (room.status === "online" ? room.occupancy : room.status);

export const isMissing = (room) => room.status === "silent" || room.status === "offline";

export const needsAttention = (room) => isMissing(room) || room.problems.length > 0 || room.unreviewed > 0;

export const pill = (condition, text = CONDITIONS[condition]) => h(`span.pill.${condition}`, {}, text);

/** One line on what goes on in a room, or on why that is not known. */
export function situation(room) {
  const last = room.last_seen_s ? `Last heard ${dayAndClock(room.last_seen_s, room.zone)}` : null;
  if (room.status === "offline") return last ?? "The device has disconnected";
  if (room.status === "silent") return last ?? "The device has stopped reporting";
  if (room.status === "unseen") return "The device has never reported";
  if (room.status === "unknown") return "No connection to the broker";
  if (room.occupancy === "paused") return "Camera and microphone are off";
  const activity = room.activity && room.activity !== "nobody" && capitalised(room.activity);
  const fallback = { empty: "Nobody there", occupied: "Somebody is there" }[room.occupancy] ?? "Occupancy is not known";
  return [room.people && counted(room.people, "person", "people"), activity].filter(Boolean).join(" · ") || fallback;
}

export const roomLink = (name, date) => `#/rooms/${encodeURIComponent(name)}${date ? `/${date}` : ""}`;

export const meter = (name, fraction, text = percent(fraction)) =>
  h(
    "div.meter",
    {},
    h("span", {}, name),
    h("span.bar", {}, h("i", { style: { width: percent(Math.min(Math.max(fraction, 0), 1)) } })),
    h("span.figure", {}, text),
  );

/** A row of buttons of which one is pressed. `choices` maps each value to its button's content. */
export function chooser(selector, label, choices, chosen, onChoose) {
  const buttons = Object.entries(choices).map(([value, content]) => {
    const onclick = (event) => {
      for (const button of buttons) button.setAttribute("aria-pressed", button === event.currentTarget);
      onChoose(value);
    };
    return h("button", { "aria-pressed": value === chosen, onclick }, content);
  });
  return h(selector, { role: "group", "aria-label": label }, buttons);
}

const FIRST_ROOMS = 60;

/** Shows rooms in `parent`. On a large site the most urgent come at once, and the rest on request. */
export function roomList(parent, draw) {
  let rooms = [];
  let limit = FIRST_ROOMS;
  const more = h("button.more", { hidden: "", onclick: showAll });

  function show(next) {
    rooms = next;
    showList(parent, rooms.slice(0, limit), (room) => room.name, draw);
    more.hidden = rooms.length <= limit;
    more.textContent = `Show all ${rooms.length}`;
  }

  function showAll() {
    limit = Infinity;
    show(rooms);
    parent.querySelectorAll("a")[FIRST_ROOMS].focus();
  }

  return { show, more };
}

export function searchBox(value, onSearch) {
  const attributes = { type: "search", placeholder: "Search rooms", "aria-label": "Search rooms", value };
  return h("input", { ...attributes, oninput: (event) => onSearch(event.target.value) });
}

const letters = (text) => text.toLowerCase().replace(/[\s_-]/g, "");

export const matches = (room, search) => letters(room.name).includes(letters(search));
