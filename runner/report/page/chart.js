// A line over time, with a band around it where the points have one.

const CHART = { width: 560, height: 150, left: 58, right: 10, top: 10, bottom: 22 };

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

// A point has `date`, `value` and `title`, and perhaps `low`, `high` and `kind`. The points are
// evenly spaced, since runs come in bursts. The scale always takes in `level`, which gets a line.
function lineChart(caption, points, level, format) {
  const { width, height, left, right, top, bottom } = CHART;
  const values = [level, ...points.flatMap(({ value, low, high }) => [value, low ?? value, high ?? value])];
  const most = Math.max(...values);
  const least = Math.min(...values) < most ? Math.min(...values) : most * 0.99;
  const x = (i) => left + (width - left - right) * (points.length > 1 ? i / (points.length - 1) : 0.5);
  const y = (value) => top + ((height - top - bottom) * (most - value)) / (most - least || 1);
  const line = (key) => points.map((point, i) => `${x(i)},${y(point[key] ?? point.value)}`);
  const rule = (value, kind) => svg("line", { class: kind, x1: left, x2: width - right, y1: y(value), y2: y(value) });
  const tick = (value) => svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value));
  const day = (i, anchor) => svg("text", { x: x(i), y: height - 4, "text-anchor": anchor }, points[i].date.slice(0, 10));
  const dot = (point, i) => svg("circle",
    { class: point.kind ?? "", cx: x(i), cy: y(point.value), r: points.length > 60 ? 1.6 : 3 },
    svg("title", {}, point.title));
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption },
    rule(most, "rule"), rule(least, "rule"), rule(level, "level"), tick(most), tick(least),
    svg("polygon", { points: [...line("high"), ...line("low").reverse()].join(" ") }),
    svg("polyline", { points: line("value").join(" ") }), points.map(dot),
    points.length > 1 ? [day(0, "start"), day(points.length - 1, "end")] : day(0, "middle"));
}
