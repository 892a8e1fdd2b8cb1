// Observable Plot, fitted to its container and to the page's Content-Security-Policy.

import { fill, h } from "./dom.js";
import { digitsFor, number } from "./format.js";

const CHARACTER_WIDTH = 7;

/**
 * A chart that is drawn again when its width changes. `x` and `y` are Plot's scale options, and
 * numeric ones need a `domain`. `onpick` gets the x of a click.
 */
export function chart(description, { x, y, height = 250, onpick, ...options }) {
  if (![x, y].every(isDrawable)) return h("p.absent", "These values are too extreme to draw.");
  const figure = h("div.chart", { role: "img", "aria-label": description });
  let drawnWidth = 0;

  function draw(width) {
    const vertical = axis(y, height / 50);
    const marginLeft = vertical.labelWidth + 12;
    const horizontal = axis(x, (width - marginLeft) / Math.max(70, axis(x, 8).labelWidth + 30));
    const svg = Plot.plot({
      width,
      height,
      marginLeft,
      marginRight: Math.max(14, horizontal.labelWidth / 2),
      marginTop: y.label ? 26 : 12,
      marginBottom: 42,
      x: { ...horizontal.scale, labelAnchor: "center", labelOffset: 38 },
      y: { grid: true, ...vertical.scale, labelAnchor: "top" },
      ...options,
    });
    // The policy forbids this element, but only once it is in the page. figures.css has its rules.
    svg.querySelector("style").remove();
    if (onpick) svg.onclick = (event) => onpick(svg.scale("x").invert(d3.pointer(event)[0]));
    fill(figure, svg);
  }

  new ResizeObserver(([{ contentRect }]) => {
    const width = Math.floor(contentRect.width);
    if (width && width !== drawnWidth) draw((drawnWidth = width));
  }).observe(figure);
  figure.style.height = `${height}px`;
  return figure;
}

/** Near the ends of floating point, the steps between ticks overflow. */
function isDrawable({ type, domain: [low, high] }) {
  return type === "point" || (high - low > 1e-300 && high - low < Infinity);
}

/** Tick labels that stay short and distinct at any magnitude, and the width of the longest. */
function axis({ whole, ...scale }, count) {
  const round = () => d3.ticks(...scale.domain, Math.max(count, 2));
  const ticks = scale.ticks ?? round().filter((tick) => !whole || Number.isInteger(tick));
  const tickFormat = scale.tickFormat ?? ((tick) => number(tick, digitsFor(ticks)));
  const longest = d3.max(ticks, (tick) => tickFormat(tick).length) ?? 0;
  return {
    scale: {
      label: null,
      labelArrow: "none",
      tickSize: 0,
      tickPadding: 8,
      ticks,
      tickFormat,
      ...scale,
    },
    labelWidth: longest * CHARACTER_WIDTH,
  };
}

/** The range of `values`, widened on each side by `margin` of itself. It is never one point. */
export function span(values, margin = 0) {
  const [low = 0, high = 0] = d3.extent(values.filter(Number.isFinite));
  const room = high > low ? (high - low) * margin : Math.abs(low) / 10 || 1;
  return [low - room, high + room];
}

/** Two lists as points. Plot leaves a gap where y is null. */
export function pairs(x, y) {
  return d3.zip(x, y);
}

/** `items` are { label, colour }. */
export function legend(items) {
  return h("div.legend", items.map(swatch));
}

export function swatch({ label, colour }) {
  return h("span.swatch", { "--colour": colour }, label);
}
