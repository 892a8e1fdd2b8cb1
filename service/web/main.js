// Shows the view that the address names. Each view is built on first use, and then kept.

import { classifyView } from "./classify/view.js";
import { fitView } from "./fit/view.js";
import { call } from "./shared/api.js";
import { button } from "./shared/controls.js";
import { fill, h } from "./shared/dom.js";
import { simulateView } from "./simulate/view.js";

const main = document.querySelector("main");
const links = [...document.querySelectorAll("nav a")];

function route(families) {
  const views = {
    "#fit": fitView(families, audit),
    "#simulate": simulateView(families),
    "#classify": classifyView(families),
  };
  const started = new Set();

  function audit(study) {
    started.add("#simulate");
    views["#simulate"].start(study);
    location.hash = "#simulate";
    links.find((link) => link.hash === "#simulate").focus();
  }

  function show() {
    const current = links.find((link) => link.hash === location.hash) ?? links[0];
    for (const link of links) link.ariaCurrent = link === current ? "page" : null;
    document.title = `${current.textContent} · mle-service`;
    fill(main, views[current.hash].element);
    if (!started.has(current.hash)) views[current.hash].start();
    started.add(current.hash);
  }

  addEventListener("hashchange", show);
  show();
}

function start() {
  call({ method: "GET", path: "families" }).then(
    ({ families }) => route(new Map(families.map((family) => [family.name, family]))),
    ({ message }) => fill(main, h("div.empty", h("p", message), button("Try again", start))),
  );
}

start();
