// How far each push has got, and whether it goes on.

import { h, showList } from "./dom.js";
import { pill, roomLink } from "./parts.js";
import { counted, dayAndClock, duration } from "./words.js";

const FIRST_PUSHES = 4;
const STAGES = {
  done: "done",
  trial: "on probation",
  going: "under way",
  waiting: "waiting",
  failed: "failed",
  replaced: "changed since",
  unsent: "not sent",
};
const STATES = { running: "Going on", finished: "Sent", stopped: "Stopped", lost: "Cut off", unknown: "Unknown" };

export function pushesPanel() {
  let pushes = [];
  let limit = FIRST_PUSHES;
  const list = h("div");
  const nothing = h("p.quiet", { hidden: "" }, "No pushes to show.");
  const more = h("button.more", { hidden: "", onclick: showAll });

  function draw() {
    showList(list, pushes.slice(0, limit), (push) => push.id, drawPush);
    nothing.hidden = pushes.length > 0;
    more.hidden = pushes.length <= limit;
    more.textContent = `Show all ${pushes.length} pushes`;
  }

  function showAll() {
    limit = Infinity;
    draw();
  }

  function show(answer, devices) {
    const titles = new Map(devices.map(({ name, title }) => [name, title]));
    const room = (name) => name && { name, title: titles.get(name) ?? name };
    pushes = answer.pushes.map((push) => ({
      ...push,
      zone: answer.zone,
      rooms: devices.length,
      canary: room(push.canary),
      stopped_at: room(push.stopped_at),
    }));
    draw();
  }

  return { element: h("section.panel", {}, h("h2", {}, "Rollouts"), nothing, list, more), show };
}

function drawPush(push) {
  const total = push.total ?? push.rooms;
  const present = Object.values(push.stages).reduce((sum, count) => sum + count, 0);
  const counts = { ...push.stages, replaced: push.sent - present, unsent: total - push.sent };
  const stages = Object.keys(STAGES).filter((stage) => counts[stage] > 0);
  // Without a record, the other rooms may never have been meant, or have had a later push.
  const words = push.total ? STAGES : { ...STAGES, unsent: "without it" };
  const state = counts.done === total && push.state === "finished" ? "Done" : STATES[push.state];
  const isFault = push.state === "stopped" || push.state === "lost";
  return h(
    "div.rollout",
    {},
    h("div.spread", {}, h("h3", {}, push.title), state && pill(push.state, state)),
    h("p.quiet", {}, extent(push)),
    h("div.stages", {}, stages.map((stage) => h(`i.${stage}`, { style: { flexGrow: counts[stage] } }))),
    h("ul.legend", {}, stages.map((stage) => h("li", {}, h(`i.${stage}`), `${counts[stage]} ${words[stage]}`))),
    h(isFault ? "p.problem" : "p.quiet", {}, course(push), isFault && counts.unsent > 0 && REST),
    counts.trial > 0 && h("p.quiet", {}, probation(push)),
  );
}

function extent({ sent, total, rooms, began_s, zone }) {
  if (!total) return `${sent} of ${counted(rooms, "room")} ${sent === 1 ? "was" : "were"} last sent this`;
  const scope = total < rooms ? `${counted(total, "chosen room")}, of the site's ${rooms}` : counted(total, "room");
  return `Sent to ${sent} of ${scope} · Began ${dayAndClock(began_s, zone)}`;
}

const REST = " The other rooms stay as they were, unless it is run again.";

const link = ({ name, title }) => h("a", { href: roomLink(name) }, title);

/** What the push is doing, or how it ended. */
function course({ state, stages, canary, soak_left_s, stopped_at, reason }) {
  if (state === "unrecorded") return "This push left no record of when it began, or of whether it goes on.";
  if (state === "unknown") return "Waiting to hear whether it goes on.";
  if (state === "lost") return "Its command has gone silent: it was killed, or has lost its connection.";
  if (state === "stopped") return ["Stopped", ...(stopped_at ? [" at ", link(stopped_at)] : []), `: ${reason}.`];
  if (state === "finished") return stages.waiting > 0 && "Rooms that are waiting catch up when their devices return.";
  if (canary) return ["Watching ", link(canary), ` before going on, with ${duration(soak_left_s)} left.`];
  return "It goes on in waves, and stops at the first failure.";
}

function probation({ probation_s, probation_left_s, probation_unknown, stages }) {
  const span = probation_s === null ? "for a while" : `for its first ${duration(probation_s)} of sensing`;
  const left = probation_left_s !== null && `${stages.trial > 1 ? "Up to " : ""}${duration(probation_left_s)} left.`;
  const unknown = probation_unknown > 0 && `The time left is not known in ${counted(probation_unknown, "room")}.`;
  const meaning = `Probation: ${span}, a device goes back by itself after a crash, a slowdown or an alert storm.`;
  return [meaning, left, unknown].filter(Boolean).join(" ");
}
