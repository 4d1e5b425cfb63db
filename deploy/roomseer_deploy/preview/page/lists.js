// The regions by kind, where they are added, named and deleted.

import { h } from "./dashboard/dom.js";
import { editor, remove, update } from "./editor.js";

const KINDS = {
  zones: { title: "Zones", stem: "zone", purpose: "People whose middle is inside are counted." },
  ignore_masks: { title: "Ignore masks", stem: "ignored", purpose: "Nothing inside counts, as on a screen." },
  privacy_masks: { title: "Privacy masks", stem: "private", purpose: "Once pushed, the device blanks it." },
};

const lists = document.getElementById("lists");
const rows = new WeakMap();
let listed = null;

/** The rows are made anew only when regions come or go, so that a name being typed keeps its focus. */
export function showLists() {
  const { regions, selected, draft } = editor;
  if (listed !== regions) lists.replaceChildren(...Object.keys(KINDS).map(panel));
  listed = regions;
  for (const region of regions) rows.get(region).classList.toggle("selected", region === selected);
  for (const add of lists.querySelectorAll("[data-kind]")) add.ariaPressed = add.dataset.kind === draft?.kind;
}

function panel(kind) {
  const begin = () => update({ selected: null, draft: editor.draft?.kind === kind ? null : blankRegion(kind) });
  return h(
    `section.panel.${kind}`,
    {},
    h("div.spread", {}, h("h2", {}, KINDS[kind].title), h("button", { onclick: begin, "data-kind": kind }, "Add")),
    h("p.quiet", {}, KINDS[kind].purpose),
    h("ul", {}, editor.regions.filter((region) => region.kind === kind).map(row)),
  );
}

function row(region) {
  const name = h("input", {
    value: region.name,
    "aria-label": "Name",
    pattern: "[A-Za-z0-9_\\-]{1,64}",
    required: "",
    title: "Letters, digits, hyphens and underscores",
    onfocus: () => update({ selected: region, draft: null }),
    onkeydown: (event) => event.key === "Enter" && name.blur(),
    oninput: () => {
      region.name = name.value.trim();
      update();
    },
  });
  rows.set(region, h("li.spread", {}, name, h("button", { onclick: () => remove(region) }, "Delete")));
  return rows.get(region);
}

function blankRegion(kind) {
  for (let number = 1; ; number++) {
    const name = `${KINDS[kind].stem}-${number}`;
    if (!editor.regions.some((region) => region.name === name)) return { kind, name, corners: [] };
  }
}

addEventListener("drawn", () => {
  const name = lists.querySelector(".selected input");
  name.focus();
  name.select();
});
