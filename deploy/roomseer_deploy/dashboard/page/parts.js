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
  revoked: "Revoked",
};

export const conditionOf = (room) => (room.status === "online" ? room.occupancy : room.status);

export const isMissing = (room) => room.needs_attention && room.status !== "online";

export const pill = (condition, text = CONDITIONS[condition]) => h(`span.pill.${condition}`, {}, text);

/** One line on what goes on in a room, or on why that is not known. */
export function situation(room) {
  const last = room.last_seen_s ? `Last heard ${dayAndClock(room.last_seen_s, room.zone)}` : null;
  if (room.status === "offline") return last ?? "The device has disconnected";
  if (room.status === "silent") return last ?? "The device has stopped reporting";
  if (room.status === "unseen") return "The device has never reported";
  if (room.status === "unknown") return "Waiting for word from the device";
  if (room.status === "revoked") return "Its device was revoked. Its past days are kept";
  if (room.occupancy === "paused") return "Camera and microphone are off";
  const activity = room.activity && room.activity !== "nobody" && capitalised(room.activity);
  const unknown = room.camera === "dark" ? "Too dark to see" : "Occupancy is not known";
  const fallback = { empty: "Nobody there", occupied: "Somebody is there" }[room.occupancy] ?? unknown;
  return [room.people && counted(room.people, "person", "people"), activity].filter(Boolean).join(" · ") || fallback;
}

export const roomLink = (name, date) => `#/rooms/${encodeURIComponent(name)}${date ? `/${date}` : ""}`;

export function reviewLink({ name, unreviewed }) {
  const href = `#/alerts?${new URLSearchParams({ room: name, verdict: "unreviewed" })}`;
  return unreviewed > 0 && h("a.alarm", { href }, `${counted(unreviewed, "alert")} to review`);
}

export const floorName = (floor) => (/^-?\d+$/.test(floor) ? `Floor ${floor}` : floor);

export const seats = ({ capacity }) => capacity && counted(capacity, "seat");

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

/**
 * Shows rooms in `parent`. On a large site the first come at once, and the rest on request.
 * `arrange` may put other items among them, each with a `name` that no room has.
 */
export function roomList(parent, draw, arrange = (shown) => shown) {
  let rooms = [];
  let limit = FIRST_ROOMS;
  const more = h("button.more", { hidden: "", onclick: showAll });

  function show(next) {
    rooms = next;
    showList(parent, arrange(rooms.slice(0, limit)), (room) => room.name, draw);
    more.hidden = rooms.length <= limit;
    more.textContent = `Show all ${rooms.length}`;
  }

  function showAll() {
    limit = Infinity;
    show(rooms);
    parent.querySelector(`[href="${roomLink(rooms[FIRST_ROOMS].name)}"]`).focus();
  }

  return { show, more };
}

export function searchBox(value, onSearch) {
  const attributes = { type: "search", placeholder: "Search rooms", "aria-label": "Search rooms", value };
  return h("input", { ...attributes, oninput: (event) => onSearch(event.target.value) });
}

// These are letters of their own to Unicode, but people type them without the stroke.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" };

const letters = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}\s_-]/gu, "")
    .replace(/[ßæœøłđı]/g, (letter) => PLAIN[letter]);

export const matches = ({ name, title, floor }, search) =>
  [name, title, floor && floorName(floor)].some((text) => text && letters(text).includes(letters(search)));
