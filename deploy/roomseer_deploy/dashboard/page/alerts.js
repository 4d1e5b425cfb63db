// Alerts with their evidence, and the verdicts on them.

import { act, get } from "./api.js";
import { h, showList } from "./dom.js";
import { exportMenu } from "./exports.js";
import { chooser, CONDITIONS, meter, roomLink } from "./parts.js";
import { capitalised, counted, dayAndClock, percent, spaced } from "./words.js";

const PAGE = 50;
const MOST = 1000;
const SAMPLE_DAYS = 14;
const SELECTIONS = { all: "All", unreviewed: "To review", right: "Right", wrong: "Wrong" };
const MUTES_S = { "1 hour": 3600, "1 day": 86_400, "7 days": 604_800 };
const SOUNDS = "other speech music ambient phone_ring typing knock door_slam glass_break alarm applause".split(" ");

document.body.append(h("datalist", { id: "sounds" }, SOUNDS.map((sound) => h("option", { value: spaced(sound) }))));

// An alert stays in a filtered list once it is judged, or the offer to mute would vanish with it.
const justJudged = new Set();

export function alertsView() {
  justJudged.clear();
  const query = { show: "all", limit: PAGE };
  const list = h("div.alerts");
  const nothing = h("p.nothing");
  const more = h("button.more", { hidden: "", onclick: () => change({ limit: query.limit + PAGE }) }, "Show more");

  function change(changes) {
    Object.assign(query, changes);
    dispatchEvent(new Event("outdated"));
  }

  async function refresh() {
    const alerts = await get("alerts", [...Object.entries(query), ...[...justJudged].map((number) => ["also", number])]);
    showAlerts(list, alerts, { withRoom: true });
    more.hidden = alerts.length < query.limit || query.limit >= MOST;
    const remark = alerts.length >= MOST ? "For older alerts, open a room or export them." : "";
    nothing.textContent = alerts.length ? remark : "No alerts here.";
  }

  function select(show) {
    justJudged.clear();
    change({ show, limit: PAGE });
  }

  const selection = chooser("div.segments", "Show", SELECTIONS, "all", select);
  const heading = h("div.heading", {}, h("h1", {}, "Alerts"), selection, exportMenu("alerts"));
  return { title: "Alerts", element: h("div", {}, heading, list, nothing, more), refresh, everyMs: 2000 };
}

export function showAlerts(list, alerts, { withRoom }) {
  showList(list, alerts, (alert) => alert.number, (alert) => card(alert, withRoom));
}

export function mute(room, rule, forS) {
  const success = `${capitalised(rule)} is ${forS ? "muted" : "on again"} in ${room}.`;
  return act(`rooms/${room}/mute`, { rule, for_s: forS }, success);
}

function judge(alert, verdict, label = null) {
  justJudged.add(alert.number);
  act(`alerts/${alert.number}/verdict`, { is_right: verdict === "right", label }, `Marked as ${verdict}.`);
}

function card(alert, withRoom) {
  const when = dayAndClock(alert.time_s, alert.time_zone);
  const facts = [
    alert.is_time_estimated ? `Received ${when} (the device's clock is not reliable)` : when,
    `rule ${spaced(alert.rule)}`,
    alert.zone && `zone ${alert.zone}`,
    alert.suppressed && `${counted(alert.suppressed, "similar one")} held back before it`,
  ];
  const button = (verdict) =>
    h(
      `button.${verdict}`,
      {
        "aria-pressed": alert.verdict === verdict,
        "data-focus": verdict,
        onclick: () => judge(alert, verdict, alert.label),
      },
      capitalised(verdict),
    );
  return h(
    `article.alert.${alert.verdict ?? "unreviewed"}`,
    {},
    h(
      "div.what",
      {},
      h("h3", {}, title(alert), alert.late && h("span.tag", { title: "It was held up on its way" }, "Late")),
      h(
        "p.quiet",
        {},
        withRoom && [h("a", { href: roomLink(alert.room) }, alert.room), " · "],
        facts.filter(Boolean).join(" · "),
      ),
    ),
    h("div.evidence", {}, evidence(alert)),
    h("div.verdict", { role: "group", "aria-label": "Was this alert right?" }, button("right"), button("wrong")),
    alert.verdict === "wrong" && h("div.follow-up", {}, labelForm(alert), consequence(alert)),
  );
}

const title = ({ message, rule, event }) =>
  event && message === `Event: ${event.type}` ? capitalised(event.type) : message || capitalised(rule);

function evidence({ event, state }) {
  if (state) {
    const known = Object.entries(state).filter(([name, value]) => value !== null && (name !== "paused" || value));
    const words = known.map(([name, value]) => `${name}: ${{ true: "yes", false: "no" }[value] ?? spaced(`${value}`)}`);
    return h("p.quiet", {}, words.join(" · ") || CONDITIONS.unknown);
  }
  if (!event) return null;
  const cues = Object.entries(event.evidence).sort(([, a], [, b]) => b - a);
  return [
    cues.slice(0, 4).map(([cue, score]) => meter(capitalised(cue.replace(".", ": ")), score)),
    event.confidence !== null &&
      h("p.quiet", {}, `Overall score ${percent(event.confidence)}`, event.bundle && ` · models ${event.bundle}`),
  ];
}

function labelForm(alert) {
  const input = h("input", {
    list: "sounds",
    value: spaced(alert.label ?? ""),
    placeholder: "optional",
    pattern: "[A-Za-z0-9 _\\-]{0,64}",
    title: "Letters, digits and spaces",
    "data-focus": "label",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    judge(alert, "wrong", input.value.trim().toLowerCase().replace(/\s+/g, "_") || null);
  };
  const save = h("button", { "data-focus": "save" }, "Save");
  return h("form", { onsubmit }, h("label", {}, "What was it really?", input), save);
}

function consequence(alert) {
  const { room, rule } = alert;
  if (alert.muted_until_s) {
    const until = dayAndClock(alert.muted_until_s, alert.time_zone);
    const unmute = h("button", { "data-focus": "mute", onclick: () => mute(room, rule, 0) }, "Unmute");
    return h("div", {}, h("p.muted", {}, `This rule is muted in ${room} until ${until}.`), unmute);
  }
  if (rule === "test") return h("p.quiet", {}, "This was only a test: there is nothing to learn or to mute.");
  const buttons = Object.entries(MUTES_S).map(([text, forS]) =>
    h("button", { "data-focus": "mute", onclick: () => mute(room, rule, forS) }, text),
  );
  return h("div", {}, h("p", {}, `${prospect(alert)} Mute this rule in ${room} for`), h("span.buttons", {}, buttons));
}

// The page knows only that a device began a sample: not whether it was collected, or suits today's models.
function prospect({ sample, time_s: timeS, state, label }) {
  if (!sample) return "No statistics were kept, so retraining cannot learn from this.";
  if (Date.now() / 1000 - timeS > SAMPLE_DAYS * 86_400) return "Its statistics have expired, unless they were collected.";
  const need = state && !label ? " It may need to be told what this really was." : "";
  return `Statistics were kept, for up to ${SAMPLE_DAYS} days. Collect them, and retraining can try them.${need}`;
}
