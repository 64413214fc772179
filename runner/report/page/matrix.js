// The case × platform matrix. Only the rows in sight are in the document.

const ROW_HEIGHT = 28;
// Browsers cap an element's height, so beyond this the scroll bar is scaled.
const MOST_SCROLL_HEIGHT = 8e6;
const FILTER_NAMES = ["q", "outcome", "platform", "category", "package", "change", "label", "differs", "sort"];

class Matrix {
  constructor(results) {
    this.results = results;
    this.rows = [];
    this.controls = {};
    this.count = element("span", { id: "count", className: "quiet", role: "status" });
    this.sight = element("div", { className: "sight", role: "rowgroup" });
    this.track = element("div", { className: "track" }, this.sight);
    this.scroller = element("div",
      { id: "matrix", role: "table", tabIndex: 0, "aria-label": "Cases", onscroll: () => this.draw() },
      this.heading(), this.track);
    this.scroller.style.setProperty("--platforms", Math.max(results.columns.length, 1));
    this.scroller.classList.toggle("with-runs", Boolean(results.history));
    this.node = element("div", { className: "cases" }, this.toolbar(), this.scroller);
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  menu(name, all, values) {
    const option = (value, text) => element("option", { value }, text);
    this.controls[name] = element("select",
      { id: name, "aria-label": name, onchange: ({ target }) => choose({ [name]: target.value }) },
      option("", all), values.map((value) => option(value, value)));
    return this.controls[name];
  }

  toolbar() {
    const { columns, categories, has_baseline, history } = this.results;
    const packages = [...new Set(packagesOfRows(this.results))].sort();
    const categoryNames = [...new Set(categories.map(({ category }) => category))].filter(Boolean);
    this.controls.q = element("input", {
      id: "search", type: "search", placeholder: "Search cases, steps and messages",
      "aria-label": "Search", oninput: ({ target }) => choose({ q: target.value }),
    });
    this.differs = element("input", {
      id: "differs", type: "checkbox",
      onchange: ({ target }) => choose({ differs: Number(target.checked) }),
    });
    const several = columns.length > 1;
    return element("div", { className: "toolbar" }, this.controls.q,
      this.menu("outcome", "Any outcome", Object.keys(STATE_FILTERS)),
      several && this.menu("platform", "Any platform", columns.map((c) => platformTitle(c.platform))),
      categoryNames.length > 0 && this.menu("category", "Any category", categoryNames),
      packages.length > 1 && this.menu("package", "Any package", packages),
      has_baseline && this.menu("change", "Changed or not", CHANGES),
      history && this.menu("label", "Any history", LABELS.map(({ filter }) => filter)),
      this.menu("sort", "As run", ["slowest"]),
      several && element("label", {}, this.differs, "Differs between platforms"), this.count);
  }

  heading() {
    const cell = (text, className) => element("span", { role: "columnheader", className }, text);
    return element("div", { className: "row head", role: "row" }, cell("Case"),
      this.results.columns.map(({ platform }) => cell(platform || "Outcome")), cell("Time", "number"));
  }

  update(choices, openRow) {
    const filters = JSON.stringify(FILTER_NAMES.map((name) => choices[name]));
    if (filters !== this.filters) {
      this.filters = filters;
      this.rows = this.results.filteredRows(choices);
      for (const [name, control] of Object.entries(this.controls)) {
        if (control.value !== (choices[name] ?? "")) control.value = choices[name] ?? "";
      }
      this.differs.checked = Boolean(choices.differs);
      this.count.textContent = counted(this.rows.length, "case");
      this.track.style.height = `${Math.min(this.rows.length * ROW_HEIGHT, MOST_SCROLL_HEIGHT)}px`;
      this.scroller.scrollTop = 0;
    }
    this.openRow = openRow;
    this.reveal(this.rows.indexOf(openRow));
    this.draw();
  }

  get rowsInSight() {
    return Math.max(1, this.scroller.clientHeight / ROW_HEIGHT - 1);
  }

  get pixelsPerRow() {
    if (this.rows.length * ROW_HEIGHT <= MOST_SCROLL_HEIGHT) return ROW_HEIGHT;
    return (MOST_SCROLL_HEIGHT - this.rowsInSight * ROW_HEIGHT) / (this.rows.length - this.rowsInSight);
  }

  reveal(index) {
    const first = this.scroller.scrollTop / this.pixelsPerRow;
    if (index < 0 || (index >= first && index + 1 <= first + this.rowsInSight)) return;
    this.scroller.scrollTop = (index - this.rowsInSight / 2) * this.pixelsPerRow;
  }

  move(distance) {
    const index = this.rows.indexOf(this.openRow);
    const row = this.rows[index < 0 ? 0 : index + distance];
    if (row !== undefined) choose(caseChoices(this.results, row));
  }

  draw() {
    const top = this.scroller.scrollTop;
    const position = top / this.pixelsPerRow;
    const first = Math.floor(position);
    this.sight.style.top = `${top - (position - first) * ROW_HEIGHT}px`;
    const shown = this.rows.slice(first, first + Math.ceil(this.rowsInSight) + 1);
    this.sight.replaceChildren(...shown.map((row) => this.drawRow(row)));
  }

  drawRow(row) {
    const { results } = this;
    const outcome = (column) =>
      element("span", { role: "cell", title: results.message({ row, column }) },
        stateBadge(column.states[row]), recentRuns(results, { row, column }, RUNS_IN_A_ROW_OF_THE_MATRIX));
    return element("div",
      {
        className: row === this.openRow ? "row open" : "row", role: "row",
        onclick: () => choose(caseChoices(results, row)),
      },
      element("span", { role: "cell", className: "name", title: `${results.title(row)} ${results.step(row)}` },
        quiet(results.names[results.row_prefixes[row]]), element("span", {}, results.row_rests[row])),
      results.columns.map(outcome),
      element("span", { role: "cell", className: "number quiet" }, elapsed(results.longestMillis(row) / 1000)));
  }
}
