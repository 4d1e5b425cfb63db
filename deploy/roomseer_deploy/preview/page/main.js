// The page: it loads a room's regions, and saves and pushes them.

import { get, post } from "./api.js";
import { editor, update } from "./editor.js";
import { showLists } from "./lists.js";
import { blank, follow } from "./picture.js";

const HINTS = {
  idle: "Choose Add to draw a region, or click one to change it.",
  drawing: "Drag for a rectangle. Or click each corner, and then the first again. Esc cancels.",
  selected:
    "Drag it or its corners, or use the arrow keys. Pull a side's dot for a new corner; " +
    "double-click a corner to remove it.",
};

const byId = (id) => document.getElementById(id);
const dialog = document.querySelector("dialog");

/** What device.toml said when it was last read. */
let base;

const isEdited = () => base && JSON.stringify(editor.regions) !== JSON.stringify(base.regions);

function adopt(layout) {
  base = layout;
  update({ regions: structuredClone(layout.regions), selected: null, draft: null });
}

function report(message, state = "") {
  Object.assign(byId("outcome"), { textContent: message, className: `panel ${state}` });
}

async function load() {
  const { name, layout } = await get("room");
  document.title = document.querySelector("h1").textContent = `Preview of ${name}`;
  adopt(layout);
  report("");
}

async function save(agreed = []) {
  report("Saving and pushing…");
  const { state, message, losses, saved } = await post("room", { base, regions: editor.regions, agreed });
  if (saved) adopt(saved);
  if (state !== "asking") report(message, state);
  else if (await isAgreed(message)) await save([...agreed, ...losses]);
  else report(saved ? "Saved, but not pushed." : "Nothing was saved or pushed.");
}

function isAgreed(loss) {
  dialog.querySelector("h2").textContent = loss;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "agree")));
}

/** Nothing can be edited meanwhile, since the answer replaces the regions. */
async function exclusively(work) {
  const setBusy = (isBusy) => {
    byId("margin").inert = byId("lists").inert = byId("save").disabled = byId("revert").disabled = isBusy;
  };
  setBusy(true);
  await work().catch(({ message }) => report(message, "failed"));
  setBusy(false);
}

byId("save").onclick = () => exclusively(save);
byId("revert").onclick = () => exclusively(load);
for (const id of ["agree", "decline"]) byId(id).onclick = () => dialog.close(id);

addEventListener("edited", () => {
  showLists();
  byId("hint").textContent = HINTS[editor.draft ? "drawing" : editor.selected ? "selected" : "idle"];
  if (isEdited() && byId("outcome").matches(".pushed")) report("");
});
addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
addEventListener("hashchange", () => location.reload()); // a new link, on the same --port

try {
  await load();
  byId("save").disabled = byId("revert").disabled = false;
  follow(() => base.rotation_deg);
} catch ({ message }) {
  blank(message);
}
