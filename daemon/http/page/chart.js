// A stacked area chart over the last minutes.

import { html, show, svg } from "./elements.js";
import { utc } from "./format.js";

const margin = { left: 46, top: 6, bottom: 20 };
const gridLines = 4;
const shortestSpan = 60_000;

/** The least round step of which `gridLines` reach the peak. */
function gridStep(peak) {
  const power = 10 ** Math.floor(Math.log10(peak / gridLines));
  return [1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10].map((factor) => factor * power)
    .find((step) => step * gridLines >= peak);
}

/** `series` are {name, values}, with a value for each of `times`. `least` is the lowest ceiling. */
export function drawChart({ figure, legend, times, series, now, least, label }) {
  const { width, height } = figure.getBoundingClientRect();
  const span = Math.max(shortestSpan, now - (times[0] ?? now));
  const levels = [times.map(() => 0)];
  for (const { values } of series) levels.push(levels.at(-1).map((sum, i) => sum + values[i]));
  const step = gridStep(Math.max(least, ...levels.at(-1)));

  const floor = height - margin.bottom;
  const x = (time) => width - ((now - time) / span) * (width - margin.left);
  const y = (value) => floor - (value / (step * gridLines)) * (floor - margin.top);
  const points = (level) => level.map((value, i) => `${x(times[i]).toFixed(1)},${y(value).toFixed(1)}`);

  const shapes = [];
  for (let line = 0; line <= gridLines; line++) {
    const at = y(line * step);
    shapes.push(
      svg("line", { x1: margin.left, x2: width, y1: at, y2: at }),
      svg("text", { x: margin.left - 8, y: at + 4, "text-anchor": "end" }, label(line * step)),
    );
  }
  for (const [anchor, share] of [["start", 1], ["middle", 0.5], ["end", 0]]) {
    const time = now - span * share;
    shapes.push(svg("text", { x: x(time), y: height - 2, "text-anchor": anchor }, utc(time).slice(11)));
  }
  // The lowest is drawn last, so that a series that is zero for a while hides no other's edge.
  for (let i = series.length - 1; i >= 0; i--) {
    const edge = points(levels[i + 1]);
    shapes.push(svg("g", { class: `series-${i}` },
      svg("polygon", { class: "area", points: [...edge, ...points(levels[i]).reverse()].join(" ") }),
      svg("polyline", { class: "edge", points: edge.join(" ") })));
  }
  figure.replaceChildren(...shapes);
  show(legend, series.map(({ name }, i) => html("span", { class: `series-${i}` }, name)));
}
