// The families in order of merit.

import { button } from "../shared/controls.js";
import { bar, h, table } from "../shared/dom.js";
import { counted, familyTitle, percent } from "../shared/format.js";
import { prose } from "../shared/notices.js";

export function rankingTable({ ranking, skipped }, current, onchoose) {
  const rows = ranking.map(({ family, aicc, weight }) =>
    h(
      "tr",
      { "aria-current": family === current && "true" },
      h(
        "th",
        { scope: "row" },
        button(familyTitle(family), () => onchoose(family), "link"),
      ),
      h("td", (aicc - ranking[0].aicc).toFixed(1)),
      h("td", h("div.share", bar(weight), percent(weight))),
    ),
  );
  const reasons = skipped.map(({ family, detail }) =>
    h("li", h("strong", familyTitle(family)), ": ", prose(detail)),
  );
  return h(
    "div.ranking",
    table("Ranking", ["Family", "ΔAICc", "Weight"], rows),
    skipped.length > 0 &&
      h(
        "details",
        h("summary", `${counted(skipped.length, "family", "families")} left out`),
        h("ul", reasons),
      ),
  );
}

export function rankingCaption({ rounded }) {
  return [
    "Families within about 2 of the best are as good. Pick one to see it.",
    rounded && " To rank beside counts, continuous families treat the data as rounded.",
  ];
}

/** A warning of the families that rank above the one shown, if there are any. */
export function passedOver(names) {
  const titles = new Intl.ListFormat("en").format(names.map(familyTitle));
  const detail = `${titles} can produce your whole numbers only by rounding.`;
  return names.length ? [{ code: "passed_over", detail }] : [];
}
