// Links to the history as CSV.

import { h } from "./dom.js";
import { periods } from "./periods.js";
import { daysAfter, today } from "./words.js";

const MOST_DAYS_AHEAD = 2;

/** A period that ends today reaches the present in every room, though it be tomorrow there. */
const toThePresent = (period) =>
  period?.last === today() ? { ...period, last: daysAfter(period.last, MOST_DAYS_AHEAD) } : period;

export const exportLink = (subject, query, text) =>
  h("a.button", { href: `api/export/${subject}.csv?${new URLSearchParams(query)}`, download: "" }, text);

/** `filters` go into each link's address. */
export function periodLinks(subject, filters = {}) {
  const named = periods();
  return ["Today", "Last 7 days", "Last month", "Everything"].map((text) =>
    exportLink(subject, { ...filters, ...toThePresent(named[text]) }, text),
  );
}

export function exportMenu(...links) {
  const close = () => (menu.open = false);
  const menu = h(
    "details.menu",
    { onkeydown: (event) => event.key === "Escape" && close() },
    h("summary.button", {}, "Export CSV"),
    h("div", { onclick: close }, links),
  );
  return menu;
}
