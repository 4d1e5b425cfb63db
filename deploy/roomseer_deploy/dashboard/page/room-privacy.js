// A room's privacy statement, as `roomseer privacy` prints it.

import { get } from "./api.js";
import { h, show } from "./dom.js";

const STATEMENT_EVERY_MS = 5000;

/** Its `refresh` takes the room as it is now. Its `mark` is for the top of the page, and leads to the differences. */
export function privacyOf(name) {
  let [fetchedMs, fetchedFor] = [-Infinity, null];
  const [own, siteWide] = [h("div"), h("div")];
  // It is never drawn again, or it would close.
  const more = h("details", {}, h("summary", {}, "What holds for the whole site"), siteWide);
  const element = h("section.panel.privacy", { hidden: "" }, h("h2", {}, "What this room senses"), own, more);
  const mark = h("button.differs", { hidden: "", onclick: () => element.scrollIntoView() }, "Differs from its settings");

  async function refresh(room, isRoutine) {
    const condition = [room.status, room.software, room.pause_reason].join(); // the statement changes with each
    if (room.status === "revoked") element.hidden = mark.hidden = true;
    else if (!isRoutine || condition !== fetchedFor || performance.now() > fetchedMs + STATEMENT_EVERY_MS) {
      [fetchedMs, fetchedFor] = [performance.now(), condition];
      const { source, differences, sections } = await get(`rooms/${name}/privacy`);
      show(own, { source, differences, sections: sections.filter((each) => !each.is_site_wide) }, drawOwn);
      show(siteWide, sections.filter((each) => each.is_site_wide), drawSections);
      element.hidden = false;
      more.hidden = !sections.some((each) => each.is_site_wide);
      mark.hidden = differences.length === 0;
    }
  }

  return { element, mark, refresh };
}

function drawOwn({ source, differences, sections }) {
  const marked = differences.length > 0 && section({ heading: "It differs from its settings", sentences: differences }, ".differences");
  return h("div", {}, h("p.quiet", {}, source), marked, drawSections(sections));
}

const drawSections = (sections) => h("div.sections", {}, sections.map((each) => section(each)));

const section = ({ heading, sentences }, classes = "") =>
  h(`section${classes}`, {}, h("h3", {}, heading), h("ul", {}, sentences.map((sentence) => h("li", {}, sentence))));
