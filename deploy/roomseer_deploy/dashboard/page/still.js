// Keeps the `[data-still]` element under the pointer where it is on the screen, whatever changes above it.
// The page scrolls by as much as the element moved. Where it cannot scroll back far enough, a margin stays.

const [page, main] = [document.documentElement, document.querySelector("main")];
let isHolding = false;
let pointerY = -Infinity;
let marginPx = 0;
let anchor = null;

/** Of elements that lie one below another, the index of the first that reaches below `y`, or else the last. */
export function indexAt(elements, y) {
  let [low, high] = [0, elements.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (elements[middle].getBoundingClientRect().bottom > y) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function holdStill() {
  isHolding = true;
  settle();
}

/** Before a change that the user asked for. It holds again after the next refresh. */
export function letGo() {
  [isHolding, anchor] = [false, null];
  setMargin(0);
  page.style.minHeight = "";
}

const topOf = (element) => element.getBoundingClientRect().top;

function setMargin(px) {
  marginPx = px;
  main.style.marginTop = px ? `${px}px` : "";
}

function settle() {
  if (!isHolding) return;
  const shiftPx = anchor?.element.isConnected ? topOf(anchor.element) + scrollY - anchor.pageY : 0;
  if (Math.abs(shiftPx) >= 0.5) {
    const wantedY = scrollY + shiftPx - marginPx;
    page.style.minHeight = `${Math.ceil(wantedY + page.clientHeight)}px`;
    scrollTo(scrollX, wantedY);
    setMargin(scrollY - wantedY);
  }
  choose();
}

function choose() {
  const elements = main.querySelectorAll("[data-still]");
  const focusY = document.activeElement?.closest("[data-still]")?.getBoundingClientRect().top;
  const y = elements.length && [pointerY, focusY, innerHeight / 2].find((y) => y >= Math.max(0, topOf(elements[0])) && y <= innerHeight);
  const element = y ? elements[indexAt(elements, y)] : null;
  anchor = element && { element, pageY: topOf(element) + scrollY };
  // Were the page to shrink beneath what is shown, the browser would scroll it.
  page.style.minHeight = element ? `${Math.min(scrollY + page.clientHeight, page.scrollHeight)}px` : "";
}

function follow(event) {
  pointerY = event.clientY;
  settle();
}

new MutationObserver(settle).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden"] });
for (const type of ["pointermove", "pointerdown"]) addEventListener(type, follow);
for (const type of ["scroll", "focusin"]) addEventListener(type, settle);
addEventListener("resize", () => isHolding && choose());
