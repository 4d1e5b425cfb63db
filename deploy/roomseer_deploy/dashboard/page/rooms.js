// The rooms at a glance.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import { exportMenu, periodLinks } from "./exports.js";
import * as parts from "./parts.js";
import { byName, counted } from "./words.js";

const FILTERS = {
  all: ["Rooms", () => true],
  attention: ["Need attention", (room) => room.needs_attention],
  review: ["With alerts to review", (room) => room.unreviewed > 0],
  occupied: ["Occupied", (room) => parts.conditionOf(room) === "occupied"],
  empty: ["Empty", (room) => parts.conditionOf(room) === "empty"],
  unknown: ["Not known", (room) => !["occupied", "empty"].includes(parts.conditionOf(room))],
};

// They outlast a visit to a room.
let filter = "all";
let search = "";

const NAMED_AT_TOP = 8;

const urgency = (room) => 4 * (room.unreviewed > 0) + 2 * parts.isMissing(room) + room.needs_attention;
const byUrgency = (a, b) => urgency(b) - urgency(a) || byName(a.title, b.title);

/** A floor with a name, such as "Ground", stands at level 0. Rooms without a floor come last. */
const level = (floor) => Number(floor?.match(/-?\d+/)?.[0] ?? 0);
const byFloor = ({ floor: a }, { floor: b }) => !a - !b || level(a) - level(b) || byName(a, b);

export function roomsView() {
  let [rooms, revokedRooms] = [[], []];
  let hasFloors = false;
  const [urgent, grid, revoked] = [h("div"), h("div.rooms"), h("div")];
  const drawItem = (item) => (item.heading ? h("h2.floor", {}, item.heading) : card(item));
  const list = parts.roomList(grid, drawItem, (shown) => (hasFloors ? underFloors(shown) : shown));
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
    const needy = hasFloors && filter !== "attention" ? shown.filter((room) => room.needs_attention).sort(byUrgency) : [];
    show(urgent, links(needy), (all) => urgentLinks(all, () => chooser.children[1].click()));
    show(revoked, links(revokedRooms.filter((room) => parts.matches(room, search))), revokedLinks);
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
    const all = (await get("rooms")).sort((a, b) => byFloor(a, b) || byUrgency(a, b));
    revokedRooms = all.filter((room) => room.status === "revoked");
    rooms = all.filter((room) => room.status !== "revoked");
    hasFloors = rooms.some((room) => room.floor);
    zonesExport.hidden = !rooms.some((room) => room.has_zones);
    draw();
  }

  const zonesExport = h("section", { hidden: "" }, h("h2.quiet", {}, "By zone"), periodLinks("zones"));
  const chooser = parts.chooser("div.tiles", "Show", Object.fromEntries(tiles), filter, choose);
  const element = h(
    "div",
    {},
    h(
      "div.heading",
      {},
      h("h1", {}, "Rooms"),
      parts.searchBox(search, find),
      exportMenu(periodLinks("occupancy"), zonesExport),
    ),
    chooser,
    urgent,
    grid,
    list.more,
    nothing,
    revoked,
  );
  return { title: "Rooms", element, refresh, everyMs: 2000 };
}

function underFloors(rooms) {
  const heading = ({ floor }) => ({ name: `/${floor ?? ""}`, heading: floor ? parts.floorName(floor) : "Other rooms" });
  return rooms.flatMap((room, index) => (room.floor === rooms[index - 1]?.floor ? [room] : [heading(room), room]));
}

const links = (rooms) => rooms.map(({ name, title }) => ({ name, title }));
const link = ({ name, title }) => h("a", { href: parts.roomLink(name) }, title);

/** Among floors, these would otherwise have to be looked for. */
function urgentLinks(rooms, showAll) {
  const more = rooms.length - NAMED_AT_TOP;
  const rest = more > 0 && h("button", { onclick: showAll }, `${more} more`);
  return h("p.links.urgent", {}, rooms.length > 0 && [h("b", {}, "Attention:"), rooms.slice(0, NAMED_AT_TOP).map(link), rest]);
}

const revokedLinks = (rooms) => h("p.links.past", {}, rooms.length > 0 && [h("b", {}, "Revoked:"), rooms.map(link)]);

function card(room) {
  const muted = Object.keys(room.muted).length;
  return h(
    `div.room${room.needs_attention ? ".attention" : ""}`,
    {},
    h("div.spread", {}, h("h2", {}, link(room)), parts.pill(parts.conditionOf(room))),
    h("div.spread", {}, h("p.quiet", {}, parts.situation(room)), h("p.seats", {}, parts.seats(room))),
    parts.reviewLink(room),
    room.problems.length > 0 && h("p.problem", {}, room.problems[0]),
    muted > 0 && h("p.muted", {}, `${counted(muted, "rule")} muted`),
  );
}
