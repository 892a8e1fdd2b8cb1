// A request as a shell command.

import { bodyOf, urlOf } from "./api.js";
import { button } from "./controls.js";
import { apiKey } from "./key.js";

const dialog = document.querySelector("#curl-dialog");
const ESCAPES = { "\\": "\\\\", "\n": "\\n", "\t": "\\t" };

function quoted(text) {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** A command that prints `text`. It holds no control character that a terminal would act on. */
function printed(text) {
  const octal = (character) => `\\0${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = text.replace(/[\\\x00-\x1f\x7f]/g, (found) => ESCAPES[found] ?? octal(found));
  return `printf %b ${quoted(escaped)}`;
}

function command(request) {
  const { type, content } = bodyOf(request);
  const isFile = content instanceof File;
  const curl = [
    `curl ${quoted(urlOf(request))}`,
    apiKey() && `-H "Authorization: Bearer $MLE_API_KEY"`,
    `-H ${quoted(`Content-Type: ${type}`)}`,
    `--data-binary ${isFile ? quoted(`@./${content.name.replace(/\p{Cc}/gu, "?")}`) : "@-"}`,
  ];
  return (isFile ? "" : `${printed(content)} |\n`) + curl.filter(Boolean).join(" \\\n  ");
}

async function copy(request) {
  const text = command(request);
  const status = dialog.querySelector("[role=status]");
  const advice = [
    request.file?.content instanceof File && "Run it in the folder that holds the file.",
    apiKey() && "Set MLE_API_KEY to your key first.",
  ];
  dialog.querySelector("textarea").value = text;
  dialog.showModal();
  // Browsers offer the clipboard only over HTTPS and on localhost.
  const copied = await navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
  const outcome = copied ? "Copied to the clipboard." : "Select the command to copy it.";
  status.textContent = [outcome, ...advice].filter(Boolean).join(" ");
}

export function curlButton(request, label = "Copy as curl") {
  return button(label, () => copy(request));
}
