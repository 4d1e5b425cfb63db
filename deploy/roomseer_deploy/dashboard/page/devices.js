// The devices' health, below the pushes to them.

import { get } from "./api.js";
import { h } from "./dom.js";
import { CONDITIONS, isMissing, matches, pill, roomLink, roomList, searchBox, situation } from "./parts.js";
import { pushesPanel } from "./pushes.js";
import { byName, capitalised, duration } from "./words.js";

const unit = (value, name) => (value === null ? "" : `${Math.round(value)}${name}`);

function sensors(device) {
  const states = Object.entries(device.sensors);
  const unwell = states.filter(([, state]) => state !== "ok").map((each) => each.join(" "));
  return capitalised(unwell.join(", ")) || (states.length ? "OK" : "");
}

export const VITALS = {
  Sensors: sensors,
  Models: (device) => device.bundle,
  Software: (device) => device.software,
  Temperature: (device) => unit(device.temperature_c, " °C"),
  Load: ({ cpu_percent, fps }) => [unit(cpu_percent, "% CPU"), unit(fps, " fps")].filter(Boolean).join(", "),
  Clock: (device) => ({ true: "Synced", false: "Not synced" })[device.clock_synced],
  Unsent: (device) => unit(device.outbox_depth, ""),
};

export function updateNotes(device) {
  const note = (update) => {
    const waiting = device.status === "online" ? "waiting" : "waiting for the device to return";
    const probation = `on probation${update.probation_left_s ? `, ${duration(update.probation_left_s)} left` : ""}`;
    const states = { waiting, probation, downloading: `downloading, ${update.percent}%` };
    const state = Object.hasOwn(states, update.state) ? states[update.state] : update.state;
    const text = `${update.title}: ${state}${update.reason && ` (${update.reason})`}`;
    return h(["failed", "reverted"].includes(update.state) ? "p.problem" : "p.quiet", {}, text);
  };
  return device.updates.filter((update) => update.state !== "active").map(note);
}

/** Of a device that is away, the rest may have changed. Its room's page has them as last reported. */
const LASTING = ["Models", "Software"];

const isUpdating = (device) => device.updates.some((update) => update.state !== "active");
const urgency = (device) => 4 * isMissing(device) + 2 * (device.problems.length > 0) + isUpdating(device);

export function devicesView() {
  let devices = [];
  let search = "";
  const [pushes, body] = [pushesPanel(), h("tbody")];
  const list = roomList(body, row);

  function draw() {
    list.show(devices.filter((device) => matches(device, search)));
  }

  function find(text) {
    search = text;
    draw();
  }

  async function refresh() {
    const [found, pushed] = await Promise.all([get("devices"), get("pushes")]);
    devices = found.sort((a, b) => urgency(b) - urgency(a) || byName(a.title, b.title));
    pushes.show(pushed, devices);
    draw();
  }

  const titles = ["Room", "Status", ...Object.keys(VITALS)].map((title) => h("th", { scope: "col" }, title));
  const element = h(
    "div",
    {},
    h("div.heading", {}, h("h1", {}, "Devices"), searchBox("", find)),
    pushes.element,
    h("section.panel.flush", {}, h("table.fleet", {}, h("thead", {}, h("tr", {}, titles)), body)),
    list.more,
  );
  return { title: "Devices", element, refresh, everyMs: 3000 };
}

function row(device) {
  const isOnline = device.status === "online";
  const status = isOnline && device.occupancy === "paused" ? "paused" : device.status;
  return h(
    isOnline ? "tr" : "tr.absent",
    {},
    h("th", { scope: "row" }, h("a", { href: roomLink(device.name) }, device.title), device.title !== device.name && h("p.quiet", {}, device.name)),
    h(
      "td.status",
      {},
      pill(status, CONDITIONS[status] ?? "Online"),
      isMissing(device) && h("p.quiet", {}, situation(device)),
      device.problems.map((problem) => h("p.problem", {}, problem)),
      updateNotes(device),
    ),
    Object.entries(VITALS).map(([title, read]) =>
      h("td.vital", { "data-title": title }, (isOnline || LASTING.includes(title)) && read(device)),
    ),
  );
}
