// Chooses the view from the address, and keeps it up to date.
// A view is `{ title, element, refresh, everyMs }`, where `refresh(isRoutine)` fetches and shows what is new.

import { alertsView } from "./alerts.js";
import { get, post, Refusal } from "./api.js";
import { devicesView } from "./devices.js";
import { h, showList, toast } from "./dom.js";
import { roomView } from "./room.js";
import { roomsView } from "./rooms.js";
import { signInView } from "./sign-in.js";
import { holdStill, letGo } from "./still.js";
import { usageView } from "./usage.js";

const [main, nav, signOutButton] = ["main", "nav", "#sign-out"].map((selector) => document.querySelector(selector));
const UNREACHABLE = "The dashboard cannot be reached.";
let view, timer;
let isRefreshing = false;
let isOutdated = false;
let isSignedOut = false;

function navigate() {
  if (isSignedOut) return;
  const [path, query] = location.hash.split("?");
  const [, section, name, date] = path.split("/");
  const room = name && (() => roomView(name, date));
  const views = { alerts: alertsView, devices: devicesView, rooms: room, usage: usageView };
  open((views[section] || roomsView)(new URLSearchParams(query)));
  for (const link of nav.children) {
    link.ariaCurrent = link.dataset.section === (section || "rooms") ? "page" : null;
  }
  refresh();
}

function open(next) {
  const isFirst = !view;
  view = next;
  letGo();
  document.title = `${view.title} · roomseer`;
  nav.hidden = isSignedOut;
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
  const refreshed = view;
  const [site, content] = await Promise.allSettled([get("site"), view.refresh(isRoutine)]);
  if (view === refreshed) showOutcome(site.value, site.reason ?? content.reason);
  isRefreshing = false;
  if (isOutdated) refresh();
  else if (!document.hidden) timer = setTimeout(() => refresh(true), view.everyMs);
}

function showOutcome(site, error) {
  if (error?.status === 401) return askForToken();
  if (site) showSite(site);
  const failure = error && (error instanceof Refusal ? error.message : `${UNREACHABLE} This page is out of date.`);
  showBanners([failure, ...(site?.warnings ?? [])]);
  main.classList.toggle("stale", Boolean(error));
  holdStill();
}

function showSite({ name = "", unreviewed, can_sign_out: canSignOut }) {
  document.getElementById("site-name").textContent = name;
  document.getElementById("unreviewed").textContent = unreviewed || "";
  signOutButton.hidden = !canSignOut;
}

function showBanners(texts) {
  showList(document.getElementById("banners"), [...new Set(texts)].filter(Boolean), String, (text) => h("p", {}, text));
}

/** Nothing of the site stays on the page, and no address brings it back. */
function askForToken() {
  isSignedOut = true;
  open(signInView(onSignedIn));
  showSite({});
  showBanners([]);
  toast();
  main.querySelector("input").focus();
}

function onSignedIn() {
  isSignedOut = false;
  navigate();
}

function signOut() {
  post("session/end").then(askForToken, (error) => {
    if (error.status === 401) askForToken();
    else toast(`You are still signed in. ${error instanceof Refusal ? error.message : UNREACHABLE}`);
  });
}

signOutButton.addEventListener("click", signOut);
addEventListener("hashchange", navigate);
addEventListener("outdated", () => refresh());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();
