// Which column holds the values, and which ones say how they were observed.

import {
  checkbox,
  disclosure,
  field,
  optionField,
  queryOf,
  refuse,
  replaceOptions,
  select,
  textInput,
} from "../shared/controls.js";
import { fill, h } from "../shared/dom.js";
import { counted } from "../shared/format.js";

const COLUMN_ROLES = {
  weights: "Frequency",
  event: "1 if it happened",
  right_censored: "1 if more than this",
  left_censored: "1 if at most this",
  upper: "Range’s upper end",
};
const NUMBER_OR_COLUMN_ROLES = {
  trials: "Out of how many",
  exposure: "Time or size watched",
  truncated_below: "Recorded only above",
  truncated_above: "Recorded only up to",
};
const DIMENSIONS_AT_FIRST = 4;

/** `doubt` refuses the data beside their preview. */
export function columnPicker(doubt) {
  const single = select();
  const singleField = field("Column to fit", single, "/data");
  const several = h("div.checks");
  const severalField = h(
    "fieldset.field",
    { "data-pointer": "/data", hidden: true },
    h("legend", "Columns to fit"),
    several,
  );
  const suggestions = h("datalist", { id: "column-names" });
  const amount = () => textInput({ list: suggestions.id, placeholder: "number/column" });
  const more = disclosure(
    "Censoring, frequencies, trials and more",
    Object.entries(COLUMN_ROLES).map(([name, label]) => optionField(name, label, select())),
    Object.entries(NUMBER_OR_COLUMN_ROLES).map(([name, label]) =>
      optionField(name, label, amount()),
    ),
  );
  more.classList.add("listed");
  const roles = [...more.querySelectorAll("[name]")];
  let offered;

  /** Forgets every choice. `preset` names a column for some roles. */
  function reset(preset) {
    offered = undefined;
    single.value = "";
    for (const role of roles) {
      const value = preset[role.name] ?? "";
      if (role.options) fill(role, h("option", value));
      role.value = value;
    }
    more.open = queryOf(roles).length > 0;
  }

  function offer(columns) {
    const choices = columns.map(({ reference, label }) => [reference, label]);
    if (offered === JSON.stringify(choices)) return;
    offered = JSON.stringify(choices);
    const numeric = columns.filter(({ kind, problem }) => kind === "number" || problem);
    // Several unnamed columns may well be one list, or decimal commas, so the user has to choose.
    const isDoubtful = columns.length > 1 && columns[0].name === "column_1";
    if (isDoubtful) single.value = "";
    replaceOptions(single, choices, isDoubtful ? "" : (numeric[0] ?? columns[0]).reference);
    for (const role of more.querySelectorAll("select"))
      replaceOptions(role, [["", "none"], ...choices]);
    const suggestion = ({ reference }) => h("option", { value: reference });
    const box = ({ reference, label }, index) =>
      checkbox(label, { value: reference, checked: index < DIMENSIONS_AT_FIRST }).element;
    fill(suggestions, numeric.map(suggestion));
    fill(several, numeric.map(box));
  }

  /** The columns to fit, for a family whose observations are of this kind. */
  function chosen({ columns, row_count }, observation) {
    offer(columns);
    singleField.hidden = observation === "row";
    severalField.hidden = !singleField.hidden;
    const controls = singleField.hidden ? [...several.querySelectorAll(":checked")] : [single];
    if (!controls.length) refuse(several, "Choose the columns to fit.");
    const found = columns.filter(({ reference }) =>
      controls.some(({ value }) => value === reference),
    );
    if (!found.length) {
      const advice =
        row_count === 1
          ? "If they are one list, put the same separator between all the numbers."
          : "If each line is one number, such as 1,5, set the separator to none.";
      doubt(
        `These look like ${counted(columns.length, "column")} without names. Choose one. ${advice}`,
        "/data",
      );
    }
    const unreadable = found.find(({ problem }) => problem);
    if (unreadable && ["number", "row"].includes(observation)) doubt(unreadable.problem);
    return found;
  }

  return { elements: [singleField, severalField, more, suggestions], roles, reset, chosen };
}
