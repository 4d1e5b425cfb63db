// One room: its day, its alerts, what it senses now, its device, and its privacy statement.

import { get, post } from "./api.js";
import { updateNotes, VITALS } from "./devices.js";
import { h, show, showList } from "./dom.js";
import { mute } from "./judging.js";
import { conditionOf, floorName, meter, pill, reviewLink, seats, situation } from "./parts.js";
import { pauseNote, showPauseButton } from "./pause.js";
import { dayOf } from "./room-day.js";
import { privacyOf } from "./room-privacy.js";
import { byName, capitalised, counted, dayAndClock } from "./words.js";

const ASK_FOR_LIVE_EVERY_MS = 20_000;
const FLOOR_DBFS = -80;
const SHOWN_SCORES = 4;

/** Without a `date` it shows today, also after midnight. */
export function roomView(name, date) {
  const [title, now, sensing, rules, device] = [h("h1.name"), h("div.now"), h("div"), h("ul.rules"), h("div")];
  const [pausing, pauseState, zones] = [h("div.pausing"), h("p.muted.pending", { role: "status" }), h("ul.zones", { "aria-label": "Zones" })];
  const [day, privacy] = [dayOf(name, date), privacyOf(name)];
  let askedMs = -Infinity;

  const columns = h(
    "div.columns",
    {},
    h("section.panel", {}, h("h2", {}, "Hearing now"), sensing),
    h("section.panel", {}, h("h2", {}, "Rules, and why they are quiet"), rules),
    h("section.panel", {}, h("h2", {}, "Device"), device),
  );
  const heading = h("div.heading", {}, title, now, privacy.mark, pausing);
  const element = h("div", {}, heading, pauseState, zones, day.chart, columns, day.alerts, privacy.element);

  async function refresh(isRoutine) {
    const room = await get(`rooms/${name}`);
    title.textContent = room.title;
    if (element.isConnected) document.title = `${room.title} · roomseer`;
    columns.hidden = room.status === "revoked";
    show(now, room, drawNow);
    showPauseButton(pausing, room);
    pauseState.textContent = pauseNote(room) || "";
    showList(zones, room.zones, ([zone]) => zone, drawZone);
    show(sensing, room, drawSensing);
    show(device, room, drawDevice);
    showList(rules, ruleStates(room), ({ rule }) => rule, (rule) => drawRule(room, rule));
    await Promise.all([day.refresh(room, isRoutine), privacy.refresh(room, isRoutine), askForLiveSound(room)]);
  }

  async function askForLiveSound(room) {
    if (room.status !== "online") askedMs = -Infinity;
    else if (performance.now() > askedMs + ASK_FOR_LIVE_EVERY_MS) {
      askedMs = performance.now();
      await post(`rooms/${name}/live`);
    }
  }

  return { title: name, element, refresh, everyMs: 1000 };
}

function drawNow(room) {
  const place = [room.floor && floorName(room.floor), seats(room), room.title !== room.name && room.name];
  return h(
    "p",
    {},
    pill(conditionOf(room)),
    situation(room),
    room.preview && h("span.tag", {}, "Camera preview is on"),
    reviewLink(room),
    h("span.place.quiet", {}, place.filter(Boolean).join(" · ")),
  );
}

function drawZone([zone, people]) {
  const count = people === null ? pill("unknown") : pill(people ? "occupied" : "empty", people ? counted(people, "person", "people") : "Empty");
  return h("li", {}, capitalised(zone), count);
}

function drawSensing(room) {
  if (room.status !== "online") return h("p.quiet", {}, "Not known.");
  if (room.level_dbfs === null) return h("p.quiet", {}, `${capitalised(room.deafness) || "Waiting for a live reading"}.`);
  const scores = Object.entries(room.scores).sort(([, a], [, b]) => b - a);
  return h(
    "div.sensing",
    {},
    meter("Level", 1 - room.level_dbfs / FLOOR_DBFS, `${room.level_dbfs} dBFS`),
    scores.slice(0, SHOWN_SCORES).map(([sound, score]) => meter(capitalised(sound), score)),
    h("p.quiet", {}, "Live, every second."),
  );
}

function ruleStates({ rules, muted }) {
  const [reasons, mutes] = [new Map(Object.entries(rules)), new Map(Object.entries(muted))];
  const isOff = (rule) => /^off\b/.test(reasons.get(rule));
  const names = [...new Set([...mutes.keys(), ...reasons.keys()])].sort((a, b) => isOff(a) - isOff(b) || byName(a, b));
  return names.map((rule) => (mutes.has(rule) ? { rule, untilS: mutes.get(rule) } : { rule, why: reasons.get(rule) }));
}

function drawRule(room, { rule, why, untilS }) {
  const reason = untilS ? h("p.muted", {}, `Muted until ${dayAndClock(untilS, room.zone)}`) : h("p.quiet", {}, capitalised(why));
  const unmute = untilS && h("button", { onclick: () => mute(room.name, rule, 0, room.title) }, "Unmute");
  return h("li.spread", {}, h("div", {}, capitalised(rule), reason), unmute);
}

function drawDevice(room) {
  const rows = Object.entries(VITALS).filter(([, read]) => read(room));
  return h(
    "div",
    {},
    room.problems.map((problem) => h("p.problem", {}, problem)),
    room.remarks.map((remark) => h("p.quiet", {}, remark)),
    updateNotes(room),
    room.status !== "online" && h("p.quiet", {}, rows.length ? "As last reported:" : "It has sent no report."),
    h("dl", {}, rows.map(([title, read]) => [h("dt", {}, title), h("dd", {}, read(room))])),
  );
}
