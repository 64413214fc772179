// The views that sum cases up: the overview, failures, skips, and flaky and slow cases.

function totalsBar({ tests, passed, failures, errors, skipped }) {
  const part = (kind, count) =>
    count > 0 && element("span", { className: kind, style: { flexGrow: count / tests } });
  return element("div", { className: "bar" },
    part("passed", passed), part("failed", failures + errors), part("skipped", skipped));
}

function totalsRow(results, { platform, category, totals }) {
  const filters = { platform: results.columns.length > 1 && platformTitle(platform), category };
  const count = (number, outcome) =>
    number ? casesLink({ ...filters, outcome }, withCommas(number)) : quiet("0");
  const name = category === undefined ? element("b", {}, platformTitle(platform))
    : element("span", { className: "inner" }, category || "no category");
  return [name, totalsBar(totals), count(totals.tests), count(totals.passed, "passed"),
    count(totals.failures + totals.errors, "failed"), count(totals.skipped, "skipped"),
    count(totals.flaky, "flaky")];
}

function totalsSection(results) {
  const groups = results.platforms.flatMap((entry) => {
    const own = results.categories.filter(({ platform }) => platform === entry.platform);
    return own.some(({ category }) => category) ? [entry, ...own] : [entry];
  });
  const differing = results.columns.length > 1 && results.filteredRows({ differs: true }).length;
  return section("Totals",
    differing !== false && element("p", {},
      casesLink({ differs: 1 }, `Differs between platforms: ${counted(differing, "case")}`)),
    table(["Platform and category", "", "#Cases", "#Passed", "#Failed", "#Skipped", "#Flaky"],
      groups.map((group) => totalsRow(results, group))));
}

function baselineSection(results) {
  const count = (code) => results.columns.reduce((sum, c) => sum + c.changes.split(code).length - 1, 0);
  return section("Against the baseline", element("p", { className: "spread" },
    CHANGES.map((change, i) => casesLink({ change }, `${withCommas(count(String(i)))} ${change}`))));
}

function listSection(title, lines) {
  return lines.length > 0 &&
    section(title, appendInPages(element("ul", {}), lines, (line) => element("li", {}, line)));
}

function overviewView(results) {
  const causes = failureGroups(results, "bcd");
  return [
    results.totals.tests === 0 && element("p", {}, "The reports hold no case."),
    results.totals.tests > 0 && totalsSection(results),
    results.has_baseline && baselineSection(results),
    results.history && historySummary(results),
    causes.length > 0 && section("Failures by cause", groupList(results, causes, true, 10)),
    benchmarksSection(results),
    packagesSection(results),
    listSection("Warnings", results.warnings),
    listSection("Steps whose cases all skipped themselves", results.all_skipped_steps),
    listSection("Steps left out, since no change touches them", results.left_out),
    element("p", {}, quiet(results.run_in_words)),
  ];
}

function cellLine(results, cell, usualMessage) {
  const message = results.message(cell);
  return element("li", {}, caseLink(results, cell.row), " ", labelBadge(cell), " ",
    quiet([cell.column.platform, results.step(cell.row), message !== usualMessage && message]
      .filter(Boolean).join(" · ")));
}

// Filled when it is first opened.
function cellGroup(results, cells, withOutput, open) {
  const [first] = cells;
  const message = results.message(first);
  const platforms = [...new Set(cells.map(({ column }) => column.platform))].join(", ");
  const kind = STATES[first.column.states[first.row]].kind;
  const group = element("details", {}, element("summary", {},
    element("span", { className: `badge ${kind}` }, withCommas(cells.length)),
    element("span", { className: "message" }, message), quiet(platforms)));
  const fill = () => {
    if (group.children.length > 1) return;
    const command = withOutput && results.repeatCommand(first);
    group.append(element("div", { className: "inside" },
      appendInPages(element("ul", {}), cells, (cell) => cellLine(results, cell, message), 10),
      command && copyable(command), withOutput && cellTexts(results, first)));
  };
  if (open) fill();
  return Object.assign(group, { open, ontoggle: fill });
}

function groupList(results, groups, withOutput, pageSize) {
  const render = (cells) => cellGroup(results, cells, withOutput, withOutput && cells === groups[0]);
  return appendInPages(element("div", {}), groups, render, pageSize);
}

function failureGroups(results, states) {
  return results.groupedCells(states, (message) => results.causes[message]);
}

function failuresView(results) {
  const [hard, soft] = [failureGroups(results, "bcd"), failureGroups(results, "h")];
  return [
    section("Failures by cause", hard.length ? groupList(results, hard, true) : quiet("No case failed.")),
    soft.length > 0 && section("Soft failures", groupList(results, soft, true)),
  ];
}

function debtSection(debt) {
  const columns = ["#Cases hidden", "#Whole files or steps", "#Passing by now"];
  const passing = (part) =>
    part.tried ? `${withCommas(part.passing)} of ${withCommas(part.tried)} tried` : "not tried";
  const figures = (part) => [withCommas(part.cases), withCommas(part.files_and_steps), passing(part)];
  const until = (part) => [part.until || "no date", " ",
    part.expired && element("span", { className: "badge failed" }, "expired")];
  const reasons = [...debt.by_reason].sort((a, b) => b.files_and_steps - a.files_and_steps || b.cases - a.cases);
  const hidden = [debt.cases && counted(debt.cases, "case"),
    debt.files_and_steps && `${counted(debt.files_and_steps, "whole file")} or step${debt.files_and_steps > 1 ? "s" : ""}`];
  return section(`Skip debt of ${platformTitle(debt.platform)}`,
    element("p", {}, `Its skip list hides ${hidden.filter(Boolean).join(" and ")}. `,
      debt.tried ? `Passing by now: ${passing(debt)}.` : "Run with --run-skipped to see how many pass by now."),
    table(["Reason", ...columns],
      reasons.map((part) => [[part.reason, " ", linkIfWeb(part.issue)], ...figures(part)])),
    table(["Until", ...columns], debt.by_until.map((part) => [until(part), ...figures(part)])));
}

function skipsView(results) {
  const groups = results.groupedCells("efgi", (message) => message);
  return [
    section("Skips by reason", groups.length ? groupList(results, groups, false) : quiet("No case was skipped.")),
    ...results.skip_debt.map(debtSection),
  ];
}

function flakyAndSlowView(results) {
  const flaky = failureGroups(results, "j");
  const passingAlone = failureGroups(results, "l");
  const slowest = results.filteredRows({ sort: "slowest" }).slice(0, 50);
  const time = (column, row) => (column.states[row] === "-" ? "" : elapsed(column.millis[row] / 1000));
  return [
    section("Flaky cases", flaky.length ? groupList(results, flaky, true) : quiet("No case was flaky.")),
    passingAlone.length > 0 &&
      section("Failed after other cases; each passes alone", groupList(results, passingAlone, true)),
    section("Slowest cases",
      table(["Case", ...results.columns.map(({ platform }) => `#${platform || "Time"}`)],
        slowest.map((row) => [caseLink(results, row), ...results.columns.map((c) => time(c, row))]))),
  ];
}
