// The devices' health, and how far updates have got.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import { CONDITIONS, isMissing, matches, pill, roomLink, roomList, searchBox, situation } from "./parts.js";
import { byName, capitalised, counted } from "./words.js";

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

const STAGES = { done: "done", trial: "on probation", going: "under way", waiting: "waiting", failed: "failed" };
const STAGE_OF_STATE = { active: "done", probation: "trial", waiting: "waiting", failed: "failed", reverted: "failed" };
const stageOf = ({ state }) => (Object.hasOwn(STAGE_OF_STATE, state) ? STAGE_OF_STATE[state] : "going");
const titleOf = ({ kind, version }) => (kind === "bundle" ? `Models ${version ?? ""}`.trim() : capitalised(kind));

export function updateNotes(device) {
  const note = (update) => {
    const waiting = device.status === "online" ? "waiting" : "waiting for the device to return";
    const state = { waiting, downloading: `downloading, ${update.percent}%`, probation: STAGES.trial }[update.state];
    const text = `${titleOf(update)}: ${state ?? update.state}${update.reason && ` (${update.reason})`}`;
    return h(stageOf(update) === "failed" ? "p.problem" : "p.quiet", {}, text);
  };
  return device.updates.filter((update) => update.state !== "active").map(note);
}

const isUpdating = (device) => device.updates.some((update) => update.state !== "active");
const urgency = (device) => 4 * isMissing(device) + 2 * (device.problems.length > 0) + isUpdating(device);

export function devicesView() {
  let devices = [];
  let search = "";
  const [rollouts, body] = [h("div"), h("tbody")];
  const list = roomList(body, row);

  function draw() {
    show(rollouts, tally(devices), drawRollouts);
    list.show(devices.filter((device) => matches(device, search)));
  }

  function find(text) {
    search = text;
    draw();
  }

  async function refresh() {
    devices = (await get("devices")).sort((a, b) => urgency(b) - urgency(a) || byName(a.name, b.name));
    draw();
  }

  const titles = ["Room", "Status", ...Object.keys(VITALS)].map((title) => h("th", { scope: "col" }, title));
  const element = h(
    "div",
    {},
    h("div.heading", {}, h("h1", {}, "Devices"), searchBox("", find)),
    h("section.panel", {}, h("h2", {}, "Rollouts"), rollouts),
    h("section.panel.flush", {}, h("table", {}, h("thead", {}, h("tr", {}, titles)), body)),
    list.more,
  );
  return { title: "Devices", element, refresh, everyMs: 3000 };
}

/** For each update, how many devices are at each stage. */
function tally(devices) {
  const rollouts = new Map();
  for (const update of devices.flatMap((device) => device.updates)) {
    const counts = rollouts.get(titleOf(update)) ?? {};
    counts[stageOf(update)] = (counts[stageOf(update)] ?? 0) + 1;
    rollouts.set(titleOf(update), counts);
  }
  return [...rollouts].sort(([a], [b]) => byName(a, b));
}

function drawRollouts(rollouts) {
  if (!rollouts.length) return h("p.quiet", {}, "Nothing has been pushed yet.");
  const rollout = ([title, counts]) => {
    const stages = Object.keys(STAGES).filter((stage) => counts[stage]);
    const total = stages.reduce((sum, stage) => sum + counts[stage], 0);
    return h(
      "div.rollout",
      {},
      h("div.spread", {}, h("h3", {}, title), h("span.quiet", {}, `sent to ${counted(total, "device")}`)),
      h("div.stages", {}, stages.map((stage) => h(`i.${stage}`, { style: { flexGrow: counts[stage] } }))),
      h("ul.legend", {}, stages.map((stage) => h("li", {}, h(`i.${stage}`), `${counts[stage]} ${STAGES[stage]}`))),
    );
  };
  return h("div", {}, rollouts.map(rollout));
}

function row(device) {
  const isOnline = device.status === "online";
  const status = isOnline && device.occupancy === "paused" ? "paused" : device.status;
  return h(
    isOnline ? "tr" : "tr.absent",
    {},
    h("th", { scope: "row" }, h("a", { href: roomLink(device.name) }, device.name)),
    h(
      "td.status",
      {},
      pill(status, CONDITIONS[status] ?? "Online"),
      isMissing(device) && h("p.quiet", {}, situation(device)),
      device.problems.map((problem) => h("p.problem", {}, problem)),
      updateNotes(device),
    ),
    Object.entries(VITALS).map(([title, read]) => h("td.vital", { "data-title": title }, read(device))),
  );
}
