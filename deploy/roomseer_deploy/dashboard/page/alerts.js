// The Alerts view: its filters, which live in the address, and the alerts that they choose.

import { AlertList } from "./alert-list.js";
import { get } from "./api.js";
import { h, showList } from "./dom.js";
import { exportMenu, periodLinks } from "./exports.js";
import { chooser } from "./parts.js";
import { byName, capitalised, counted } from "./words.js";

const PAGE = 50;
const LONGEST_PAGE = 500;
const VERDICTS = { "": "All", unreviewed: "To review", right: "Right", wrong: "Wrong" };
const TOTALS = { unreviewed: " to review", right: " marked right", wrong: " marked wrong" };

const given = (entries) => Object.fromEntries(entries.filter(([, value]) => value));

export function alertsView(address) {
  const verdict = Object.hasOwn(VERDICTS, address.get("verdict")) ? address.get("verdict") : "";
  let filters = given([["room", address.get("room")], ["rule", address.get("rule")], ["verdict", verdict]]);
  const rooms = dropDown("Room", "All rooms", filters.room, (room) => change({ room }));
  const rules = dropDown("Rule", "All rules", filters.rule, (rule) => change({ rule }));
  const verdicts = chooser("div.segments", "Verdict", VERDICTS, verdict, (verdict) => change({ verdict }));
  const [exports, place] = [h("div"), h("div")];
  let listing, choicesNumber;

  function restart() {
    listing = newListing(filters, restart);
    place.replaceChildren(listing.element);
    exports.replaceChildren(exportMenu(periodLinks("alerts", filters)));
  }

  // Unlike a link, pushState leaves the controls in place, and so the keyboard's focus.
  function change(changes) {
    filters = given(Object.entries({ ...filters, ...changes }));
    const query = new URLSearchParams(filters);
    const hash = query.size ? `#/alerts?${query}` : "#/alerts";
    if (hash !== location.hash) history.pushState(null, "", hash);
    restart();
    dispatchEvent(new Event("outdated"));
  }

  async function refresh() {
    const lastNumber = await listing.refresh();
    if (lastNumber === choicesNumber) return;
    const choices = await get("alerts/choices");
    choicesNumber = lastNumber;
    rooms.update(distinctTitles(choices.rooms));
    rules.update(choices.rules.map((rule) => [rule, capitalised(rule)]));
  }

  restart();
  const heading = h("div.heading", {}, h("h1", {}, "Alerts"), exports);
  const controls = h("div.alert-filters", {}, rooms.element, rules.element, verdicts);
  return { title: "Alerts", element: h("div", {}, heading, controls, place), refresh, everyMs: 2000 };
}

/** The alerts of one set of filters. One that is judged stays, or the offer to mute would vanish with it. */
function newListing(filters, restart) {
  const [total, cards, nothing] = [h("p.quiet.total", {}, "…"), h("div.alerts"), h("p.nothing")];
  const more = h("button.more", { hidden: "", onclick: askForMore }, "Show more");
  const element = h("div", {}, total, cards, nothing, more);
  const list = new AlertList(cards, true);
  let isMoreWanted = true;
  let below = {};
  /** Every alert up to this number is listed, or will come with "Show more". */
  let after;

  function askForMore() {
    isMoreWanted = true;
    dispatchEvent(new Event("outdated"));
  }

  async function showMore() {
    const size = Math.min(Math.max(list.size, PAGE), LONGEST_PAGE);
    const found = await get("alerts", { ...filters, ...below, limit: size + 1 });
    const page = found.slice(0, size);
    list.append(page);
    if (page.length) below = { below: page.at(-1).number, below_s: page.at(-1).time_s };
    more.hidden = found.length <= size;
    isMoreWanted = false;
  }

  async function offerArrivals(lastNumber) {
    const arrivals = lastNumber > after ? await get("alerts", { ...filters, after, limit: PAGE + 1 }) : [];
    if (arrivals.length > PAGE) return list.size ? list.announce(`over ${PAGE} new alerts`, arrivals[0], restart) : restart();
    if (arrivals.every(list.has)) after = lastNumber;
    list.offer(arrivals);
  }

  async function refresh() {
    const numbers = list.nearby().map((number) => ["number", number]);
    const [{ count, last_number: lastNumber }] = await Promise.all([
      get("alerts/count", filters),
      list.size && get("alerts/numbered", numbers).then((alerts) => list.update(alerts)),
    ]);
    after ??= lastNumber;
    if (isMoreWanted) await showMore();
    await offerArrivals(lastNumber);
    total.textContent = counted(count, "alert") + (TOTALS[filters.verdict] ?? "");
    nothing.textContent = list.size ? "" : Object.keys(filters).length ? "No alerts match." : "No alerts here.";
    return lastNumber;
  }

  return { element, refresh };
}

/** `update` takes pairs of a value and its text. What the address chose stays a choice, even if unknown. */
function dropDown(label, everything, chosen, onChoose) {
  const element = h("select", { "aria-label": label, onchange: () => onChoose((chosen = element.value)) });

  function update(choices) {
    const known = [...new Map([...(chosen ? [[chosen, chosen]] : []), ...choices])];
    const options = [["", everything], ...known.sort(([, a], [, b]) => byName(a, b))];
    showList(element, options, ([value]) => value, ([value, text]) => h("option", { value }, text));
    element.value = chosen ?? "";
  }

  update([]);
  return { element, update };
}

/** Rooms that share a title, as each floor's kitchen may, are told apart by their names. */
function distinctTitles(titles) {
  const all = Object.values(titles);
  const isShared = (title) => all.indexOf(title) !== all.lastIndexOf(title);
  return Object.entries(titles).map(([name, title]) => [name, isShared(title) ? `${title} (${name})` : title]);
}
