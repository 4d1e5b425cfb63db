// One room: its day, its alerts, what it senses now, and its device.

import { mute, showAlerts } from "./alerts.js";
import { get, post } from "./api.js";
import { updateNotes, VITALS } from "./devices.js";
import { h, show, showList } from "./dom.js";
import { exportLink } from "./exports.js";
import { conditionOf, meter, pill, roomLink, situation } from "./parts.js";
import { timeline } from "./timeline.js";
import { capitalised, dayAndClock, daysAfter, longDay } from "./words.js";

const ASK_FOR_LIVE_EVERY_MS = 20_000;
const DAY_EVERY_MS = 5000;
const LIVE_WITHIN_S = 5;
const FLOOR_DBFS = -80;
const SHOWN_SCORES = 4;

/** Without a `date` it shows today, also after midnight. */
export function roomView(name, date) {
  const [now, picker, sensing, device] = [h("div.now"), h("div"), h("div"), h("div")];
  const [alerts, noAlerts, rules] = [h("div.alerts"), h("p.nothing"), h("ul.rules")];
  const chart = timeline();
  let askedMs = -Infinity;
  let dayFetchedMs = -Infinity;

  const element = h(
    "div",
    {},
    h("div.heading", {}, h("h1.name", {}, name), now),
    h("section.panel", {}, picker, chart.element),
    h(
      "div.columns",
      {},
      h("section.panel", {}, h("h2", {}, "Hearing now"), sensing),
      h("section.panel", {}, h("h2", {}, "Rules, and why they are quiet"), rules),
      h("section.panel", {}, h("h2", {}, "Device"), device),
    ),
    h("h2.section", {}, "Alerts on this day"),
    alerts,
    noAlerts,
  );

  function goTo(next) {
    date = next;
    history.replaceState(null, "", roomLink(name, date));
    dispatchEvent(new Event("outdated"));
  }

  async function refreshDay(isRoutine) {
    if (isRoutine && performance.now() < dayFetchedMs + DAY_EVERY_MS) return;
    dayFetchedMs = performance.now();
    const day = await get(`rooms/${name}/day`, date ? { date } : {});
    const { today, first, zone } = day;
    const title = longDay(day.start_s, zone);
    show(picker, { date: day.date, today, first, zone, title }, (shown) => dayPicker(name, shown, goTo));
    chart.update(day);
    showAlerts(alerts, day.alerts, { withRoom: false });
    noAlerts.textContent = day.alerts.length ? "" : "No alerts on this day.";
  }

  async function refreshNow() {
    const room = await get(`rooms/${name}`);
    show(now, room, drawNow);
    show(sensing, room, drawSensing);
    show(device, room, drawDevice);
    showList(rules, ruleStates(room), ({ rule }) => rule, (rule) => drawRule(room, rule));
    if (room.status === "online" && performance.now() > askedMs + ASK_FOR_LIVE_EVERY_MS) {
      askedMs = performance.now();
      await post(`rooms/${name}/live`);
    }
  }

  const refresh = (isRoutine) => Promise.all([refreshNow(), refreshDay(isRoutine)]);
  return { title: name, element, refresh, everyMs: 1000 };
}

function dayPicker(room, { date, today, first, zone, title }, goTo) {
  const choose = (next) => first <= next && next <= today && goTo(next === today ? null : next);
  const step = (days, label, text, isAtEnd) =>
    h(
      "button",
      { "aria-label": label, "aria-disabled": isAtEnd, "data-focus": label, onclick: () => choose(daysAfter(date, days)) },
      text,
    );
  const input = { type: "date", value: date, min: first, max: today, "aria-label": "Day", "data-focus": "day" };
  return h(
    "div.heading",
    {},
    h("h2", {}, date === today ? "Today" : title, h("span.quiet", {}, ` ${zone.replaceAll("_", " ")} time`)),
    h(
      "span.buttons",
      {},
      step(-1, "Previous day", "‹", date <= first),
      h("input", { ...input, onchange: (event) => choose(event.target.value) }),
      step(1, "Next day", "›", date >= today),
    ),
    exportLink("occupancy", { room, first: date, last: date }, "Export CSV"),
  );
}

const drawNow = (room) =>
  h("p", {}, pill(conditionOf(room)), situation(room), room.preview && h("span.tag", {}, "Camera preview is on"));

function drawSensing(room) {
  if (room.status !== "online" || room.level_dbfs === null) return h("p.quiet", {}, "Nothing is being heard.");
  const scores = Object.entries(room.scores).sort(([, a], [, b]) => b - a);
  return h(
    "div.sensing",
    {},
    meter("Level", 1 - room.level_dbfs / FLOOR_DBFS, `${room.level_dbfs} dBFS`),
    scores.slice(0, SHOWN_SCORES).map(([sound, score]) => meter(capitalised(sound), score)),
    h("p.quiet", {}, room.report_age_s < LIVE_WITHIN_S ? "Live, every second." : "From its last report."),
  );
}

function ruleStates({ rules, muted }) {
  const [reasons, mutes] = [new Map(Object.entries(rules)), new Map(Object.entries(muted))];
  const names = [...new Set([...mutes.keys(), ...reasons.keys()])].sort();
  return names.map((rule) => (mutes.has(rule) ? { rule, untilS: mutes.get(rule) } : { rule, why: reasons.get(rule) }));
}

function drawRule(room, { rule, why, untilS }) {
  const reason = untilS ? h("p.muted", {}, `Muted until ${dayAndClock(untilS, room.zone)}`) : h("p.quiet", {}, capitalised(why));
  const unmute = untilS && h("button", { onclick: () => mute(room.name, rule, 0) }, "Unmute");
  return h("li.spread", {}, h("div", {}, capitalised(rule), reason), unmute);
}

function drawDevice(room) {
  const rows = Object.entries(VITALS).filter(([, read]) => read(room));
  return h(
    "div",
    {},
    room.problems.map((problem) => h("p.problem", {}, problem)),
    updateNotes(room),
    room.status !== "online" && h("p.quiet", {}, rows.length ? "As last reported:" : "It has sent no report."),
    h("dl", {}, rows.map(([title, read]) => [h("dt", {}, title), h("dd", {}, read(room))])),
  );
}
