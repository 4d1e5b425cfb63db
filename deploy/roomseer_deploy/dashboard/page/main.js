// Chooses the view from the address, and keeps it up to date.
// A view is `{ title, element, refresh, everyMs }`, where `refresh(isRoutine)` fetches and shows what is new.

import { alertsView } from "./alerts.js";
import { get, post, Refusal } from "./api.js";
import { devicesView } from "./devices.js";
import { h, showList } from "./dom.js";
import { roomView } from "./room.js";
import { roomsView } from "./rooms.js";
import { usageView } from "./usage.js";

const main = document.querySelector("main");
let view, timer;
let isRefreshing = false;
let isOutdated = false;

function navigate() {
  const [path, query] = location.hash.split("?");
  const [, section, name, date] = path.split("/");
  const room = name && (() => roomView(name, date));
  const views = { alerts: alertsView, devices: devicesView, rooms: room, usage: usageView };
  open((views[section] || roomsView)(new URLSearchParams(query)));
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.section === (section || "rooms") ? "page" : null;
  }
  refresh();
}

function open(next) {
  const isFirst = !view;
  view = next;
  document.title = `${view.title} · roomseer`;
  main.replaceChildren(view.element);
  main.classList.remove("stale");
  if (!isFirst) main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** One at a time, so that an old answer never overwrites a newer one. */
async function refresh(isRoutine = false) {
  clearTimeout(timer);
  isOutdated = isRefreshing;
  if (isRefreshing || !view.refresh) return;
  isRefreshing = true;
  try {
    const [site] = await Promise.all([get("site"), view.refresh(isRoutine)]);
    showSite(site);
    main.classList.remove("stale");
  } catch (error) {
    showFailure(error);
  }
  isRefreshing = false;
  if (isOutdated) refresh();
  else if (!document.hidden) timer = setTimeout(() => refresh(true), view.everyMs);
}

function showSite({ name, unreviewed, warnings }) {
  document.getElementById("site-name").textContent = name;
  document.getElementById("unreviewed").textContent = unreviewed || "";
  showBanners(...warnings);
}

function showFailure(error) {
  if (error.status === 401) return open(signInView());
  main.classList.add("stale");
  showBanners(error instanceof Refusal ? error.message : "The dashboard cannot be reached. This page is out of date.");
}

function showBanners(...texts) {
  showList(document.getElementById("banners"), texts.filter(Boolean), String, (text) => h("p", {}, text));
}

function signInView() {
  const token = h("input", { id: "token", type: "password", required: "", autocomplete: "current-password" });
  const complaint = h("p.problem", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    post("session", { token: token.value }).then(navigate, (error) => (complaint.textContent = error.message));
  };
  const element = h(
    "form.panel.sign-in",
    { onsubmit },
    h("h1", {}, "Sign in"),
    h("p.quiet", {}, "Whoever runs this dashboard has the token. It is in the site's folder, in dashboard/token."),
    h("label", { for: "token" }, "Token"),
    token,
    complaint,
    h("button.primary", {}, "Sign in"),
  );
  return { title: "Sign in", element };
}

addEventListener("hashchange", navigate);
addEventListener("outdated", () => refresh());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();
