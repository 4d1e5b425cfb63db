// One alert, with its evidence and the controls that judge it.

import { h, show } from "./dom.js";
import { alertTitle, judge, mute } from "./judging.js";
import { CONDITIONS, meter, roomLink } from "./parts.js";
import { capitalised, counted, dayAndClock, percent, spaced } from "./words.js";

const SAMPLE_DAYS = 14;
const MUTES_S = { "1 hour": 3600, "1 day": 86_400, "7 days": 604_800 };
const SOUNDS = "other speech music ambient phone_ring typing knock door_slam glass_break alarm applause".split(" ");

document.body.append(h("datalist", { id: "sounds" }, SOUNDS.map((sound) => h("option", { value: spaced(sound) }))));

/** `update` changes it in place, so that the focus and a half-typed name stay. */
export function alertCard(alert, withRoom) {
  const isTest = alert.rule === "test";
  const [what, muting] = [h("div.what"), h("div.muting")];
  const buttons = ["right", "wrong"].map((verdict) => {
    const onclick = () => verdict !== alert.verdict && judge(alert, { verdict, label: null });
    return h(`button.${verdict}`, { value: verdict, onclick }, capitalised(verdict));
  });
  const naming = labelForm((label) => judge(alert, { verdict: "wrong", label }));
  const followUp = h("div.follow-up", {}, naming.element, muting);
  const element = h(
    "article.alert",
    { tabindex: -1, "data-still": "" },
    what,
    h("div.evidence", {}, evidence(alert)),
    isTest
      ? h("p.quiet.verdict", {}, "This was only a test.")
      : h("div.verdict", { role: "group", "aria-label": "Was this alert right?" }, buttons),
  );

  function update(next) {
    alert = next;
    element.setAttribute("class", `alert ${isTest ? "test" : (alert.verdict ?? "unreviewed")}`);
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === alert.verdict);
    show(what, [alert.room_title, alert.is_revoked, when(alert)], () => description(alert, withRoom));
    show(muting, alert, consequence);
    naming.update(alert.label);
    naming.element.hidden = alert.verdict !== "wrong";
    // Removed, not hidden: a browser slows down with each form on the page.
    if (isTest || !(alert.verdict === "wrong" || alert.muted_until_s)) followUp.remove();
    else if (!followUp.parentNode) element.append(followUp);
  }

  update(alert);
  return { element, update };
}

function description(alert, withRoom) {
  const room = h("a", { href: roomLink(alert.room) }, alert.room_title, alert.is_revoked && " (revoked)");
  const facts = [
    when(alert),
    `rule ${spaced(alert.rule)}`,
    alert.zone && `zone ${alert.zone}`,
    alert.suppressed && `${counted(alert.suppressed, "similar one")} held back before it`,
  ];
  return h(
    "div",
    {},
    h("h3", {}, alertTitle(alert), alert.late && h("span.tag", { title: "It was held up on its way" }, "Late")),
    h("p.quiet", {}, withRoom && [room, " · "], facts.filter(Boolean).join(" · ")),
  );
}

function when(alert) {
  const [happened, arrived] = [alert.time_s, alert.received_s].map((timeS) => dayAndClock(timeS, alert.time_zone));
  if (alert.is_time_estimated) return `Received ${arrived} (the device's clock is not reliable)`;
  return alert.late ? `Happened ${happened} · arrived ${arrived}` : happened;
}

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

/** A field shows its default value only until somebody types in it, and again after a reset. */
function labelForm(save) {
  const input = h("input", { list: "sounds", placeholder: "optional", maxlength: 64, dir: "auto" });
  const update = (label) => (input.defaultValue = spaced(label ?? ""));

  async function onsubmit(event) {
    event.preventDefault();
    const typed = input.value;
    const saved = await save(typed);
    if (!saved || input.value !== typed) return;
    update(saved.label);
    element.reset();
  }

  const element = h("form", { onsubmit }, h("label", {}, "What was it really?", input), h("button", {}, "Save"));
  return { element, update };
}

function consequence(alert) {
  const { room, room_title: title, rule } = alert;
  const button = (text, forS) => h("button", { "data-focus": "mute", onclick: () => mute(room, rule, forS, title) }, text);
  if (alert.muted_until_s) {
    const until = dayAndClock(alert.muted_until_s, alert.time_zone);
    return h("div", {}, h("p.muted", {}, `This rule is muted in ${title} until ${until}.`), button("Unmute", 0));
  }
  if (alert.verdict !== "wrong") return h("div");
  if (alert.is_revoked) return h("div", {}, h("p", {}, "Its device was revoked. Retraining can use only what was collected."));
  const buttons = Object.entries(MUTES_S).map(([text, forS]) => button(text, forS));
  return h("div", {}, h("p", {}, `${prospect(alert)} Mute this rule in ${title} for`), h("span.buttons", {}, buttons));
}

// The page knows only that a device began a sample: not whether it was collected, or suits today's models.
function prospect({ sample, time_s: timeS, state, label }) {
  if (!sample) return "No statistics were kept, so retraining cannot learn from this.";
  if (Date.now() / 1000 - timeS > SAMPLE_DAYS * 86_400) return "Its statistics have expired, unless they were collected.";
  const need = state && !label ? " It may need to be told what this really was." : "";
  return `Statistics were kept, for up to ${SAMPLE_DAYS} days. Collect them, and retraining can try them.${need}`;
}
