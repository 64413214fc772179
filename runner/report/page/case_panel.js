// One case on every platform, with its output and the command that repeats it.

function stateBadge(state) {
  const { name, sign, kind } = STATES[state];
  return element("span", { className: `badge ${kind}` }, `${sign} ${name}`.trim());
}

function cellTexts(results, cell) {
  const box = element("div", { className: "texts" });
  results.texts(cell).then((texts) => {
    if (!texts) box.append(quiet("The page had no room for this case's output; see the JUnit file."));
    for (const [heading, text] of texts ?? []) {
      box.append(element("h4", {}, heading), ...heatMapsIn(text), element("pre", {}, linkIfWeb(text)));
    }
  });
  return box;
}

function suiteFacts(suite) {
  const devices = suite.devices.length && `${suite.device_model ?? "device"} ${suite.devices.join(", ")}`;
  const facts = [suite.label ?? suite.name, suite.hostname, devices, suite.cached && "cached"];
  const href = suite.log?.split("/").map(encodeURIComponent).join("/");
  return element("p", { className: "quiet" }, facts.filter(Boolean).join(" · "), " ",
    href && element("a", { href }, "log"));
}

function cellReport(results, cell) {
  const { row, column } = cell;
  const state = column.states[row];
  const change = CHANGES[column.changes[row]];
  const heading = element("h3", {}, column.platform, stateBadge(state),
    change && element("span", { className: "badge soft" }, change),
    state !== "-" && quiet(elapsed(column.millis[row] / 1000)));
  if (state === "-") return element("section", {}, heading);
  const command = STATES[state].kind !== "listed" && results.repeatCommand(cell);
  return element("section", {}, heading, suiteFacts(results.suites[column.suites[row]]),
    pastOfCell(results, cell),
    results.message(cell) && element("p", { className: "message" }, results.message(cell)),
    command && copyable(command), cellTexts(results, cell));
}

const closeCase = () => choose({ case: "", step: "", nth: "" });

function showCase(results, row) {
  const panel = byId("case");
  panel.hidden = row === undefined;
  if (panel.hidden) return;
  const passed = (column) => Number(column.states[row] === "a");
  const failed = (column) => Number(VERDICTS[column.states[row]] === 1);
  const columns = [...results.columns].sort((a, b) => failed(b) - failed(a) || passed(a) - passed(b));
  panel.replaceChildren(
    element("button", { type: "button", className: "close", onclick: closeCase }, "Close"),
    element("h2", { className: "title" }, results.title(row)),
    ...columns.map((column) => cellReport(results, { row, column })));
}
