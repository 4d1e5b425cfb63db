// Links to the history as CSV.

import { h } from "./dom.js";
import { daysAfter, today } from "./words.js";

export const exportLink = (subject, query, text) =>
  h("a.button", { href: `api/export/${subject}.csv?${new URLSearchParams(query)}`, download: "" }, text);

/** `filters` go into each link's address. */
export function exportMenu(subject, filters = {}) {
  const since = (days) => ({ first: daysAfter(today(), -days) });
  const periods = { Today: since(0), "Last 7 days": since(6), Everything: {} };
  const links = Object.entries(periods).map(([text, query]) => exportLink(subject, { ...filters, ...query }, text));
  const close = () => (menu.open = false);
  const menu = h(
    "details.menu",
    { onkeydown: (event) => event.key === "Escape" && close() },
    h("summary.button", {}, "Export CSV"),
    h("div", { onclick: close }, links),
  );
  return menu;
}
