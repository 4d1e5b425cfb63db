// A list of alerts that gains or loses none by itself: a verdict must land on the alert that was aimed at.

import { alertCard } from "./alert-card.js";
import { h, show } from "./dom.js";
import { alertName } from "./judging.js";
import { indexAt, letGo } from "./still.js";
import { counted } from "./words.js";

const NEARBY = 50;

export class AlertList {
  #cards = new Map();
  #button = h("button.primary", { hidden: "" });

  /** `element` must have a parent, in which new alerts are offered. */
  constructor(element, withRoom) {
    Object.assign(this, { element, withRoom });
    element.before(h("div.news", { role: "status" }, this.#button));
  }

  get size() {
    return this.#cards.size;
  }

  has = (alert) => this.#cards.has(alert.number);

  /** The numbers of those on the screen and round it. */
  nearby() {
    const first = indexAt(this.element.children, 0);
    return [...this.element.children].slice(Math.max(0, first - NEARBY), first + NEARBY).map((card) => card.dataset.number);
  }

  update(alerts) {
    for (const alert of alerts) this.#cards.get(alert.number)?.update(alert);
  }

  append(alerts) {
    this.element.append(...this.#drawn(alerts));
  }

  clear() {
    this.#cards.clear();
    this.element.replaceChildren();
  }

  /** Those that it lacks go on top: at once if none of it can be seen, and otherwise when the user asks. */
  offer(alerts) {
    const fresh = alerts.filter((alert) => !this.has(alert));
    const admit = () => this.element.prepend(...this.#drawn(fresh));
    const isInSight = this.size && this.element.getBoundingClientRect().top < innerHeight;
    if (!isInSight) admit();
    this.#button.hidden = !(isInSight && fresh.length);
    if (this.#button.hidden) return;
    this.announce(counted(fresh.length, "new alert"), fresh[0], () => {
      admit();
      this.element.firstChild.focus({ preventScroll: true });
      this.element.firstChild.scrollIntoView({ block: "nearest" });
    });
  }

  /** Offers `amount`, of which `newest` is named, with a button that takes no room. */
  announce(amount, newest, onAccept) {
    const draw = ([amount, name]) => h("div", {}, h("span", {}, "Show "), amount, h("span", {}, `: ${name}`));
    show(this.#button, [amount, alertName(newest)], draw);
    this.#button.hidden = false;
    this.#button.onclick = () => {
      letGo();
      this.#button.hidden = true;
      onAccept();
      dispatchEvent(new Event("outdated"));
    };
  }

  #drawn(alerts) {
    return alerts
      .filter((alert) => !this.has(alert))
      .map((alert) => {
        const card = alertCard(alert, this.withRoom);
        card.element.dataset.number = alert.number;
        this.#cards.set(alert.number, card);
        return card.element;
      });
  }
}

const lists = new WeakMap();

/** For a list that is given whole each time. One that has nothing in common with the last is another list. */
export function showAlerts(element, alerts, { withRoom }) {
  if (!lists.has(element)) lists.set(element, new AlertList(element, withRoom));
  const list = lists.get(element);
  if (!alerts.some(list.has)) list.clear();
  list.update(alerts);
  list.offer(alerts);
}
