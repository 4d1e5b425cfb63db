// The rooms at a glance.

import { get } from "./api.js";
import { h } from "./dom.js";
import { exportMenu } from "./exports.js";
import * as parts from "./parts.js";
import { byName, counted } from "./words.js";

const FILTERS = {
  all: ["Rooms", () => true],
  attention: ["Need attention", parts.needsAttention],
  occupied: ["Occupied", (room) => parts.conditionOf(room) === "occupied"],
  empty: ["Empty", (room) => parts.conditionOf(room) === "empty"],
  unknown: ["Not known", (room) => !["occupied", "empty"].includes(parts.conditionOf(room))],
};

// They outlast a visit to a room.
let filter = "all";
let search = "";

const urgency = (room) => 4 * (room.unreviewed > 0) + 2 * parts.isMissing(room) + (room.problems.length > 0);

export function roomsView() {
  let rooms = [];
  const grid = h("div.rooms");
  const list = parts.roomList(grid, card);
  const nothing = h("p.nothing");
  const counts = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, h(`b.${name}`, {}, "–")]));
  const tiles = Object.entries(FILTERS).map(([name, [title]]) => [name, [counts[name], title]]);

  function draw() {
    for (const [name, [, test]] of Object.entries(FILTERS)) {
      counts[name].textContent = rooms.filter(test).length;
      counts[name].classList.toggle("none", !rooms.some(test));
    }
    const shown = rooms.filter((room) => FILTERS[filter][1](room) && parts.matches(room, search));
    list.show(shown);
    const reason = rooms.length ? "No room matches." : "This site has no rooms yet. Add some with roomseer site add.";
    nothing.textContent = shown.length ? "" : reason;
  }

  function choose(name) {
    filter = name;
    draw();
  }

  function find(text) {
    search = text;
    draw();
  }

  async function refresh() {
    rooms = (await get("rooms")).sort((a, b) => urgency(b) - urgency(a) || byName(a.name, b.name));
    draw();
  }

  const element = h(
    "div",
    {},
    h(
      "div.heading",
      {},
      h("h1", {}, "Rooms"),
      parts.searchBox(search, find),
      exportMenu("occupancy"),
    ),
    parts.chooser("div.tiles", "Show", Object.fromEntries(tiles), filter, choose),
    grid,
    list.more,
    nothing,
  );
  return { title: "Rooms", element, refresh, everyMs: 2000 };
}

function card(room) {
  const muted = Object.keys(room.muted).length;
  return h(
    `a.room${parts.needsAttention(room) ? ".attention" : ""}`,
    { href: parts.roomLink(room.name) },
    h("div.spread", {}, h("h2", {}, room.name), parts.pill(parts.conditionOf(room))),
    h("p.quiet", {}, parts.situation(room)),
    room.unreviewed > 0 && h("p.alarm", {}, `${counted(room.unreviewed, "alert")} to review`),
    room.problems.length > 0 && h("p.problem", {}, room.problems[0]),
    muted > 0 && h("p.muted", {}, `${counted(muted, "rule")} muted`),
  );
}
