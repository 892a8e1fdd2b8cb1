// Where data come in: pasted text, a file or an example. The service reads them; the page never does.

import { Problem, call } from "./api.js";
import { button, disclosure, field, optionField, queryOf, select, textInput } from "./controls.js";
import { fill, h, table } from "./dom.js";
import { counted, shortened } from "./format.js";

const LONGEST_EDITABLE = 200_000; // characters; a text box crawls beyond this
const PREVIEW = { rows: 3, columns: 8 };

function layoutFields() {
  const choice = (...names) => select([["", "detect"], ...names.map((name) => [name, name])]);
  return [
    optionField(
      "separator",
      "Separator",
      choice("comma", "semicolon", "tab", "pipe", "space", "none"),
    ),
    optionField("decimal", "Decimals", choice("point", "comma")),
    optionField("header_row", "Header", textInput({ placeholder: "0 for none" })),
    optionField("skip_rows", "Leave out", textInput({ placeholder: "2, 17" })),
    optionField("totals", "Totals", choice("skip", "keep")),
    optionField("sheet", "Sheet", textInput()),
  ];
}

/** `onreplace` is called when all the data are replaced, with the example if they are one. */
export function dataSource(examples, onreplace) {
  const text = h("textarea", {
    rows: 6,
    wrap: "off",
    spellcheck: "false",
    placeholder: "Paste numbers or spreadsheet cells,\nor drop a file here",
    oninput: () => use({ content: text.value }),
    onpaste: paste,
  });
  const picker = h("input", { type: "file", hidden: true });
  const chip = h("div.file", { hidden: true });
  const credit = h("p.hint");
  const summary = h("span", "How the data are read");
  const preview = h("div.preview");
  const reading = disclosure(summary, preview, layoutFields());
  const layout = [...reading.querySelectorAll("[name]")];
  const exampleList = select([["", "Examples"], ...examples.map(({ title }, i) => [i, title])]);
  exampleList.ariaLabel = "Examples";
  exampleList.oninput = (event) => {
    event.stopPropagation();
    if (exampleList.value) loadExample(examples[exampleList.value]);
  };
  picker.oninput = (event) => {
    event.stopPropagation();
    open(picker.files[0]);
  };
  const box = field("Paste data, or drop a CSV, Excel or Parquet file", text, "/file");
  box.append(chip, credit);
  const tools = h(
    "div.fields",
    button("Open a file", () => picker.click()),
    exampleList,
  );
  const element = h("div.source", box, tools, picker, reading);
  let file = { content: "" };

  function use(next, example) {
    file = next;
    text.hidden = Boolean(file.name);
    chip.hidden = !file.name;
    credit.textContent = example?.credit ?? "";
    exampleList.value = example ? examples.indexOf(example) : "";
  }

  function replace(next, example) {
    use(next, example);
    text.value = file.name ? "" : file.content;
    fill(
      chip,
      h("span", file.name),
      button("Remove", () => replace({ content: "" })),
    );
    forgetLayout();
    onreplace(example);
  }

  /** Rows to leave out, say, must not carry over to other data. */
  function forgetLayout() {
    for (const control of layout) control.value = "";
  }

  function open(chosen) {
    if (chosen) replace({ content: chosen, name: chosen.name });
    picker.value = "";
  }

  function paste(event) {
    const content = event.clipboardData.getData("text");
    if (text.selectionEnd - text.selectionStart === text.value.length) forgetLayout();
    if (content.length <= LONGEST_EDITABLE) return;
    event.preventDefault();
    replace({ content, name: "Pasted text" });
  }

  async function loadExample(example) {
    const before = file;
    const response = await fetch(new URL(`../examples/${example.file}`, import.meta.url));
    const content = await response.text();
    if (file === before) replace({ content }, example);
  }

  /** Lets a file be dropped anywhere on `target`. */
  function acceptDrops(target) {
    target.ondragover =
      target.ondragleave =
      target.ondrop =
        (event) => {
          if (!event.dataTransfer.types.includes("Files")) return;
          event.preventDefault();
          element.classList.toggle("dropping", event.type === "dragover");
          if (event.type === "drop") open(event.dataTransfer.files[0]);
        };
  }

  /** The answer of /columns, with the `file` and `query` that later requests must repeat. */
  async function read(signal) {
    const request = { path: "columns", file, query: queryOf(layout) };
    try {
      if (file.content === "")
        throw new Problem("Paste some data, open a file or pick an example.");
      const answer = await call(request, signal);
      const size = `${counted(answer.row_count, "row")} of ${counted(answer.columns.length, "column")}`;
      fill(summary, `Read as ${size}`, request.query.length > 0 && ", with your options");
      fill(preview, previewTable(answer.columns));
      return { ...answer, ...request, columns: answer.columns.map(withReference) };
    } catch (error) {
      signal.throwIfAborted();
      fill(summary, "How the data are read");
      fill(preview);
      if (!["busy", "unreachable"].includes(error.code)) error.pointer ||= "/file";
      throw error;
    }
  }

  /** Refuses the data, beside the preview and the options that would settle the doubt. */
  function doubt(message, pointer = "/file") {
    reading.open = true;
    throw new Problem(message, pointer);
  }

  return { element, read, doubt, acceptDrops, loadExample };
}

/** `reference` names a column in a query: by position if another has the same name. */
function withReference(column, index, columns) {
  const isUnique = columns.filter(({ name }) => name === column.name).length === 1;
  const reference = isUnique ? column.name : `column_${index + 1}`;
  return { ...column, reference, label: isUnique ? column.name : `${column.name} (${index + 1})` };
}

function previewTable(all) {
  const columns = all.slice(0, PREVIEW.columns);
  const rows = d3.zip(...columns.map(({ values }) => values.slice(0, PREVIEW.rows)));
  return table(
    "First rows",
    columns.map(({ name }) => shortened(name)),
    rows.map((row) =>
      h(
        "tr",
        row.map((value) => h("td", shortened(String(value ?? "–")))),
      ),
    ),
  );
}
