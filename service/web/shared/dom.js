// Builds elements. A string always becomes a text node, so users' labels stay text.

/** `h("a.small", { href }, "text")`. The attributes are optional, and `onclick` is a listener. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}

/** Replaces the children. Lists are flattened, and false and null are left out. */
export function fill(element, ...content) {
  const children = content.flat(Infinity).filter((child) => child !== false && child != null);
  element.replaceChildren(...children);
  return element;
}

/** A table that scrolls sideways on its own. `rows` are <tr> elements. */
export function table(name, headings, rows) {
  const head = headings.map((heading) => h("th", { scope: "col" }, heading));
  const content = h("table", { "aria-label": name }, h("thead", h("tr", head)), h("tbody", rows));
  return h("div.scroll", content);
}

/** A bar that is filled to `share`, from 0 to 1. */
export function bar(share, colour) {
  return h("span.bar", { "--share": share, "--colour": colour });
}
