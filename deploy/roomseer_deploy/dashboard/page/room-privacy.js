// A room's privacy statement, as `roomseer privacy` prints it.

import { get } from "./api.js";
import { h, show } from "./dom.js";

const STATEMENT_EVERY_MS = 5000;

/** Its `refresh` takes the room as it is now. */
export function privacyOf(name) {
  let fetchedMs = -Infinity;
  const [own, siteWide] = [h("div"), h("div")];
  // It is never drawn again, or it would close.
  const more = h("details", {}, h("summary", {}, "What holds for the whole site"), siteWide);
  const element = h("section.panel.privacy", { hidden: "" }, h("h2", {}, "What this room senses"), own, more);

  async function refresh(room, isRoutine) {
    if (room.status === "revoked") element.hidden = true;
    else if (!isRoutine || performance.now() > fetchedMs + STATEMENT_EVERY_MS) {
      fetchedMs = performance.now();
      const { source, differences, sections } = await get(`rooms/${name}/privacy`);
      show(own, { source, differences, sections: sections.filter((each) => !each.is_site_wide) }, drawOwn);
      show(siteWide, sections.filter((each) => each.is_site_wide), drawSections);
      element.hidden = false;
    }
  }

  return { element, refresh };
}

function drawOwn({ source, differences, sections }) {
  const marked = differences.length > 0 && section({ heading: "It differs from its settings", sentences: differences }, ".differences");
  return h("div", {}, h("p.quiet", {}, source), marked, drawSections(sections));
}

const drawSections = (sections) => h("div.sections", {}, sections.map((each) => section(each)));

const section = ({ heading, sentences }, classes = "") =>
  h(`section${classes}`, {}, h("h3", {}, heading), h("ul", {}, sentences.map((sentence) => h("li", {}, sentence))));
