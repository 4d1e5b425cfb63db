// How the rooms are used. The server draws it, as it does the printable report.

import { get, Refusal } from "./api.js";
import { h } from "./dom.js";
import { floorName } from "./parts.js";
import { periods } from "./periods.js";
import { byName } from "./words.js";

export function usageView(query) {
  const named = periods();
  const asked = { ...named["Last 30 days"], ...Object.fromEntries(query) };
  const address = (changes) => new URLSearchParams(Object.entries({ ...asked, ...changes }).filter(([, value]) => value));
  const go = (changes) => (location.hash = `#/usage?${address(changes)}`);
  const content = h("div", {}, h("p.nothing", {}, "Adding up…"));

  const option = (text, changes) => {
    const isChosen = Object.entries(changes).every(([key, value]) => (asked[key] ?? "") === value);
    return h("option", { value: JSON.stringify(changes), selected: isChosen ? "" : null }, text);
  };
  const select = (label, ...options) =>
    h("select", { "aria-label": label, onchange: (event) => go(JSON.parse(event.target.value)) }, options);
  const day = (name, label) => h("label", {}, label, h("input", { type: "date", name, value: asked[name], required: "" }));
  const download = (suffix, text) => h("a.button", { href: `api/usage.${suffix}?${address()}`, download: "" }, text);

  const places = select("Rooms", option("All rooms", { room: "", floor: "" }));
  const presets = Object.entries(named).map(([text, period]) => option(text, period));
  const onsubmit = (event) => {
    event.preventDefault();
    go(Object.fromEntries(new FormData(event.target)));
  };
  const controls = h(
    "form.usage-controls",
    { onsubmit },
    places,
    select("Period", h("option", { hidden: "" }, "Other dates"), ...presets),
    day("first", "From"),
    day("last", "to"),
    h("button", {}, "Show"),
  );

  function offer(rooms) {
    const floors = [...new Set(rooms.map((room) => room.floor).filter(Boolean))].sort(byName);
    rooms.sort((a, b) => byName(a.title, b.title));
    places.append(
      ...floors.map((floor) => option(floorName(floor), { room: "", floor })),
      ...rooms.map((room) => option(room.title, { room: room.name, floor: "" })),
    );
  }

  let shown = null;

  async function refresh() {
    const [fragment] = await Promise.all([fetchFragment(`api/usage?${address()}`), places.length === 1 && get("usage/rooms").then(offer)]);
    if (fragment.outerHTML === shown) return; // redrawing would lose the reader's selection and focus
    shown = fragment.outerHTML;
    content.replaceChildren(fragment);
  }

  const heading = h("div.heading", {}, h("h1", {}, "Usage"), download("html", "Printable report"), download("csv", "CSV"));
  return { title: "Usage", element: h("div", {}, heading, controls, content), refresh, everyMs: 20_000 };
}

/** The page's policy lets no script parse a string as HTML, so the browser parses the answer itself. */
function fetchFragment(url) {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "document", timeout: 60_000 });
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      const fragment = request.response?.body.firstElementChild;
      if (fragment) resolve(fragment);
      else reject(request.status ? new Refusal(request.status, `The dashboard failed, with status ${request.status}.`) : new Error());
    };
    request.open("GET", url);
    request.send();
  });
}
