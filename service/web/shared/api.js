// Talks to the service. A request is { method = "POST", path, query, and `json` or `file` }, where
// `query` is a list of [name, value] and `file` is { content: File or string, name }.

import { apiKey, askForKey } from "./key.js";

/** A refusal. `pointer` is the JSON pointer of the input that caused it, if one did. */
export class Problem extends Error {
  constructor(message, pointer, code) {
    super(message);
    Object.assign(this, { pointer, code });
  }
}

export function pointerTo(...names) {
  return names.map((name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

export function urlOf({ path, query = [] }) {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams(query);
  return url.href;
}

export function bodyOf({ json, file }) {
  if (file) return { type: "application/octet-stream", content: file.content };
  return json && { type: "application/json", content: JSON.stringify(json) };
}

const answersByFile = new WeakMap();

/** The parsed answer. Those about a file are remembered, which spares uploading it again. */
export async function call(request, signal) {
  signal?.throwIfAborted();
  const { file } = request;
  const url = urlOf(request);
  const answers = answersByFile.get(file) ?? new Map();
  if (file) answersByFile.set(file, answers);
  if (!answers.has(url)) answers.set(url, await readJson(await respond(request, signal), signal));
  return answers.get(url);
}

/** Server-sent events, parsed. EventSource would do, but it cannot send the key. */
export async function* events(path, signal) {
  const response = await respond({ method: "GET", path }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (true) {
    const { done, value } = await reader.read().catch(unreachable(signal));
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

async function respond(request, signal) {
  const key = apiKey();
  const body = bodyOf(request);
  const response = await fetch(urlOf(request), {
    method: request.method ?? "POST",
    headers: {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(body && { "Content-Type": body.type }),
    },
    body: body?.content,
    signal,
  }).catch(unreachable(signal));
  if (response.ok) return response;
  if (response.status === 401 && (key !== apiKey() || (await askForKey()))) {
    return respond(request, signal);
  }
  const { detail, errors, code } = await readJson(response, signal);
  throw new Problem(detail, errors?.[0]?.pointer, code);
}

function readJson(response, signal) {
  return response.json().catch(unreachable(signal));
}

function unreachable(signal) {
  return () => {
    signal?.throwIfAborted();
    throw new Problem(
      "The service did not answer. Check your connection, and open your file again if it has changed.",
      null,
      "unreachable",
    );
  };
}
