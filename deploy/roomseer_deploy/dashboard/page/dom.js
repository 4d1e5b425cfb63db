// Building and updating elements. Strings only ever become text nodes, so what a device says stays text.

/** `h("a.card", { href }, "text", child)`. Children that are null, false or "" are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const drawn = new WeakMap();

/** Makes `parent` hold one element for each item. Only those that changed are drawn again. */
export function showList(parent, items, keyOf, draw) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  const focused = document.activeElement;
  let toFocus = parent.contains(focused) ? focused : null;
  for (const item of items) {
    const [key, content] = [keyOf(item), JSON.stringify(item)];
    const old = before.get(key);
    const element = old?.content === content ? old.element : draw(item);
    if (old && element !== old.element && old.element.contains(focused)) toFocus = counterpart(focused, element);
    after.set(key, { content, element });
  }
  for (const [key, old] of before) if (after.get(key)?.element !== old.element) old.element.remove();
  let next = parent.firstChild;
  for (const { element } of after.values()) {
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
  }
  drawn.set(parent, after);
  if (toFocus && toFocus !== document.activeElement) toFocus.focus({ preventScroll: true });
}

export const show = (parent, item, draw) => showList(parent, [item], () => 0, draw);

/** Where the keyboard's focus goes when what held it is drawn again. */
function counterpart(focused, element) {
  const name = focused.dataset.focus;
  const same = name && element.querySelector(`[data-focus="${name}"]`);
  return same || element.querySelector("a, button") || element;
}

const TOAST_MS = 6000;
const UNDO_MS = 20_000;
let toastTimer;

/** With `undo` it has a button that calls it, as Ctrl+Z does. It goes at a click, or without a text. */
export function toast(text = "", undo = null) {
  const element = document.getElementById("toast");
  element.onclick = () => toast();
  element.replaceChildren(text, undo ? h("button", { onclick: undo, title: "Ctrl+Z" }, "Undo") : "");
  clearTimeout(toastTimer);
  if (text) toastTimer = setTimeout(toast, undo ? UNDO_MS : Math.max(TOAST_MS, 100 * text.length));
}

addEventListener("keydown", (event) => {
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.target.matches("input");
  if (isUndo) document.querySelector("#toast button")?.click();
});
