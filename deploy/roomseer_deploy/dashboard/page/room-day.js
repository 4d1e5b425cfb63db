// One day of a room: the choice of the day, its timeline, and its alerts.

import { showAlerts } from "./alert-list.js";
import { get } from "./api.js";
import { h, show, showList } from "./dom.js";
import { exportLink } from "./exports.js";
import { roomLink } from "./parts.js";
import { timeline } from "./timeline.js";
import { daysAfter, isDate, longDate, longDay } from "./words.js";

const DAY_EVERY_MS = 5000;

/** Without a `date` it shows today, also after midnight. Its `refresh` takes the room as it is now. */
export function dayOf(name, date) {
  let room;
  let fetchedMs = -Infinity;
  const [title, download, complaint] = [h("h2"), h("span.export"), h("div", { role: "status" })];
  const [list, noAlerts] = [h("div.alerts"), h("p.nothing")];
  const picture = timeline();

  // It is never drawn again, or a year that is half typed would be lost.
  const input = h("input", { type: "date", "aria-label": "Day", onchange: () => input.value && goTo(input.value) });
  const step = (days, label, text) => {
    const onclick = () => button.ariaDisabled === "false" && goTo(daysAfter(date ?? room.today, days));
    const button = h("button", { "aria-label": label, onclick }, text);
    return button;
  };
  const [back, forward] = [step(-1, "Previous day", "‹"), step(1, "Next day", "›")];
  const heading = h("div.heading", {}, title, h("span.buttons", {}, back, input, forward), download);
  const chart = h("section.panel", {}, heading, complaint, picture.element);
  const alerts = h("div", {}, h("h2.section", {}, "Alerts on this day"), list, noAlerts);

  function goTo(next) {
    date = next === room.today ? undefined : next;
    history.replaceState(null, "", roomLink(name, date));
    showChoice();
    dispatchEvent(new Event("outdated"));
  }

  /** False if the day cannot be shown. */
  function showChoice() {
    const chosen = date ?? room.today;
    const fault = faultOf(chosen, room);
    show(complaint, fault, (text) => h("p.nothing", {}, text && [text, h("button", { onclick: showToday }, "Show today")]));
    picture.element.hidden = alerts.hidden = download.hidden = Boolean(fault);
    back.ariaDisabled = Boolean(fault) || chosen === room.first;
    forward.ariaDisabled = Boolean(fault) || chosen === room.today;
    if (fault) title.textContent = "No such day";
    if (input.max !== room.today) Object.assign(input, { min: room.first, max: room.today });
    if (input !== document.activeElement) input.value = isDate(chosen) ? chosen : "";
    return !fault;
  }

  const showToday = () => goTo(room.today);

  async function refresh(latest, isRoutine) {
    room = latest;
    if (!showChoice() || (isRoutine && performance.now() < fetchedMs + DAY_EVERY_MS)) return;
    fetchedMs = performance.now();
    const day = await get(`rooms/${name}/day`, { date: date ?? room.today });
    const zone = h("span.quiet", {}, ` ${day.zone.replaceAll("_", " ")} time`);
    title.replaceChildren(day.date === room.today ? "Today" : longDay(day.start_s, day.zone), zone);
    const query = { room: name, first: day.date, last: day.date };
    const exports = [["occupancy", query, "Export CSV"], day.has_zones && ["zones", query, "Export zones"]];
    showList(download, exports.filter(Boolean), ([subject]) => subject, (each) => exportLink(...each));
    picture.update(day);
    showAlerts(list, day.alerts, { withRoom: false });
    noAlerts.textContent = day.alerts.length ? "" : "No alerts on this day.";
  }

  return { chart, alerts, refresh };
}

function faultOf(date, { first, today }) {
  if (!isDate(date)) return `That is not a date. Write one such as ${today}.`;
  if (date > today) return `That day has not come yet. In this room it is ${longDate(today)}.`;
  return date < first ? `That day is no longer kept. The earliest is ${longDate(first)}.` : "";
}
