// Draws the grids that the numerics gate prints as text: "." for no mismatch, 1-9, "#" for all.

const HEAT_MAP = /^ {2}heat map, (\d+) x (\d+) elements a cell.*\n((?: {4}\|[.1-9#]{1,32}\|$\n?){1,16})/gm;
const MOST_HEAT_MAPS = 10;

function heatMap([, height, width, grid]) {
  const rows = grid.trim().split("\n").map((line) => [...line.trim().slice(1, -1)]);
  const span = (noun, index, size) =>
    (Number(size) === 1 ? `${noun} ${index}` : `${noun}s ${index * size}-${(index + 1) * size - 1}`);
  const square = (mark, row, column) => {
    const level = ".123456789#".indexOf(mark);
    const share = level === 0 ? "none" : level === 10 ? "all" : `up to ${Math.ceil(level * 100 / 9)}%`;
    const title = `${span("row", row, height)}, ${span("column", column, width)}: ${share} differ`;
    const background = level ? "var(--red)" : "var(--line)";
    return element("span", { title, style: { background, opacity: level ? 0.3 + 0.07 * level : 0.5, aspectRatio: 1 } });
  };
  const style = {
    display: "grid", gap: "1px", margin: "8px 0 4px",
    gridTemplateColumns: `repeat(${rows[0].length}, minmax(0, 16px))`,
  };
  const caption = `Where the mismatches lie; a square is ${height} × ${width} elements.`;
  return element("div", { className: "heat-map" },
    element("div", { role: "img", "aria-label": caption, style },
      rows.flatMap((marks, row) => marks.map((mark, column) => square(mark, row, column)))),
    quiet(caption));
}

function heatMapsIn(text) {
  return [...text.matchAll(HEAT_MAP)].slice(0, MOST_HEAT_MAPS).map(heatMap);
}
