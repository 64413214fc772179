// Shows the view that the address names, and handles the keyboard.

const VIEWS = {
  overview: { title: "Overview", render: overviewView },
  cases: { title: "Cases" },
  failures: { title: "Failures", render: failuresView },
  skips: { title: "Skips", render: skipsView },
  slow: { title: "Flaky and slow", render: flakyAndSlowView },
  timeline: { title: "Timeline", render: timelineView },
};

function switchTheme() {
  const root = document.documentElement;
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
}

function listenToKeys(matrix) {
  const inCases = (action) => () => {
    choose({ view: "cases" });
    action();
  };
  const actions = {
    "/": inCases(() => byId("search").select()),
    j: inCases(() => matrix.move(1)),
    k: inCases(() => matrix.move(-1)),
    d: inCases(() => byId("differs")?.click()),
    t: switchTheme,
    Escape: closeCase,
  };
  Object.keys(VIEWS).forEach((view, i) => (actions[i + 1] = () => choose({ view })));
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.tagName === "SELECT") return;
    let action = actions[event.key];
    if (event.target.id === "search") {
      action = ["Escape", "Enter", "ArrowDown"].includes(event.key) && (() => matrix.scroller.focus());
    } else if (event.target === matrix.scroller) {
      action ??= { ArrowDown: actions.j, ArrowUp: actions.k }[event.key];
    }
    if (!action) return;
    event.preventDefault();
    action();
  });
}

async function main() {
  if (matchMedia("(prefers-color-scheme: dark)").matches) switchTheme();
  byId("view").replaceChildren(quiet("Loading"));
  const results = new Results(await readData("results"));
  if (results.history) VIEWS.history = { title: "History", render: historyView };
  const matrix = new Matrix(results);
  const nodes = { cases: matrix.node };
  let shown;
  function show() {
    const choices = readAddress();
    const view = Object.hasOwn(VIEWS, choices.view) ? choices.view : "overview";
    if (view !== shown) {
      shown = view;
      nodes[view] ??= element("div", { className: "page" }, VIEWS[view].render(results));
      byId("view").replaceChildren(nodes[view]);
      for (const tab of byId("tabs").children) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
    }
    const row = chosenRow(results);
    showCase(results, row);
    if (view === "cases") matrix.update(choices, row);
  }
  byId("verdict").className = results.ok ? "green" : "red";
  byId("steps").textContent = results.steps_in_words;
  byId("view-keys").textContent = `1-${Object.keys(VIEWS).length}`;
  byId("theme").onclick = switchTheme;
  byId("tabs").append(...Object.entries(VIEWS).map(([view, { title }]) =>
    element("a", { href: addressOf({ view }), "data-view": view }, title)));
  addEventListener("hashchange", show);
  listenToKeys(matrix);
  show();
  document.body.dataset.ready = "true";
}

main();
