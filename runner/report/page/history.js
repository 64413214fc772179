// What --history adds: labels, each case's recent runs, lost cases, and pass rates over time.

// By FailureLabel::Kind.
const LABELS = [
  { filter: "new failure", heading: "New failures", kind: "failed", noun: "new" },
  { filter: "failing already", heading: "Failing already", kind: "listed", noun: "failing already" },
  { filter: "known flaky", heading: "Known flaky", kind: "flaky", noun: "known flaky" },
];
const RUNS_IN_A_ROW_OF_THE_MATRIX = 12;

function runInWords({ commit, date }) {
  return [commit?.replace(/^([0-9a-f]{12})[0-9a-f]{28,}$/, "$1"), date.replace("T", " ").replace("Z", " UTC")]
    .filter(Boolean).join(", ");
}

function labelBadge({ row, column }) {
  const [kind, words] = column.labels?.[row] ?? [];
  return words && element("span", { className: `badge label ${LABELS[kind].kind}` }, words);
}

// A mark for each run, the oldest first. A pale one was cached or carried over.
function recentRuns(results, { row, column }, most = Infinity) {
  const [letters, runs] = results.pasts?.[column.pasts[row]] ?? [];
  if (!letters) return undefined;
  const marks = [...letters].map((letter, i) => {
    const { name, kind } = STATES[letter.toLowerCase()];
    const isReused = letter !== letter.toLowerCase();
    return { kind: `${kind}${isReused ? " reused" : ""}`, run: runs[i], name: `${name}${isReused ? " (reused)" : ""}` };
  }).slice(-most);
  return element("span",
    { className: "runs", role: "img", "aria-label": `Recent runs: ${marks.map(({ name }) => name).join(", ")}` },
    marks.map(({ kind, run, name }) =>
      element("i", { className: kind, title: `${runInWords(results.past_runs[run])}: ${name}` })));
}

function driftChart({ name, points }) {
  const ratio = (value) => value.toFixed(3);
  const point = (one) => {
    const interval = one.low !== null && one.high !== null ? ` (${ratio(one.low)} to ${ratio(one.high)})` : "";
    const figure = one.candidate === null ? "" : `, ${one.candidate} ${one.unit}`;
    return { ...one, value: one.ratio, title: `${runInWords(one)}: ${ratio(one.ratio)}${interval}${figure}` };
  };
  return lineChart(`The ratio of ${name} over time`, points.map(point), 1, ratio);
}

function pastOfCell(results, cell) {
  const marks = recentRuns(results, cell);
  if (!marks) return undefined;
  const benchmark = results.past_benchmarks.find(({ name, step, platform }) =>
    name === results.title(cell.row) && step === results.step(cell.row) &&
    platform.toLowerCase() === cell.column.platform.toLowerCase());
  return element("div", { className: "past" },
    element("p", { className: "spread" }, marks, labelBadge(cell)), benchmark && driftChart(benchmark));
}

function passRateChart({ platform, points }) {
  // Cut off, not rounded, so that one failure among many is never 100%.
  const percent = (share) => `${Math.floor(share * 1e4 + 1e-6) / 100}%`;
  const point = (one) => {
    const value = one.passed / (one.passed + one.failed);
    const counts = `${withCommas(one.passed)} passed, ${withCommas(one.failed)} failed`;
    return { ...one, value, kind: one.failed ? "failed" : "passed", title: `${runInWords(one)}: ${percent(value)}; ${counts}` };
  };
  const shown = points.map(point);
  return element("figure", {},
    element("figcaption", {}, element("b", {}, platformTitle(platform)), " ", quiet(`last ${percent(shown.at(-1).value)}`)),
    lineChart(`The pass rate of ${platformTitle(platform)} over time`, shown, 1, percent));
}

function placeOf({ step, platform }) {
  return quiet([platform, step].filter(Boolean).join(" · "));
}

function namedCase(results, { name, step }) {
  const { value: row } = results.rowsNamed(name, step).next();
  return row === undefined ? element("span", { className: "title" }, name) : caseLink(results, row);
}

function lossSections(results) {
  const list = (title, cases) => cases.length > 0 && section(`${title} (${withCommas(cases.length)})`,
    appendInPages(element("ul", {}), cases, (one) => element("li", {}, namedCase(results, one), " ", placeOf(one)), 20));
  return [list("Used to run, and vanished", results.history.vanished),
    list("Used to run, and now skipped", results.history.newly_skipped)];
}

function historySummary(results) {
  const { history } = results;
  const counts = [history.new, history.failing_since, history.flaky];
  const link = (count, noun) =>
    element("a", { href: addressOf({ view: "history" }) }, `${withCommas(count)} ${noun}`);
  return section("By the history", element("p", { className: "spread" },
    LABELS.map(({ filter, noun }, i) => casesLink({ label: filter }, `${withCommas(counts[i])} ${noun}`)),
    link(history.vanished.length, "vanished"), link(history.newly_skipped.length, "now skipped")));
}

function labelledSection(results, { heading }, kind) {
  const cells = results.columns.flatMap((column) => Object.keys(column.labels)
    .filter((row) => column.labels[row][0] === kind).map((row) => ({ row: Number(row), column })));
  const line = (cell) => element("div", { className: "labelled" },
    element("span", {}, caseLink(results, cell.row), " ", placeOf({ step: results.step(cell.row), ...cell.column })),
    recentRuns(results, cell), element("span", {}, labelBadge(cell)));
  return cells.length > 0 &&
    section(`${heading} (${withCommas(cells.length)})`, appendInPages(element("div", {}), cells, line, 20));
}

function historyView(results) {
  const slower = [...results.slower].sort((a, b) => b.now - b.before - (a.now - a.before));
  const slowerLine = (one) => element("li", {}, namedCase(results, one),
    ` from ${elapsed(one.before)} to ${elapsed(one.now)} `, placeOf(one));
  const drift = (one) => element("figure", {},
    element("figcaption", {}, namedCase(results, one), " ", placeOf(one)), driftChart(one));
  return [
    section("Pass rate", element("div", { className: "charts" }, results.pass_rates.map(passRateChart))),
    ...LABELS.map((label, kind) => labelledSection(results, label, kind)),
    ...lossSections(results),
    slower.length > 0 &&
      section(`Got slower (${withCommas(slower.length)})`, appendInPages(element("ul", {}), slower, slowerLine, 20)),
    results.past_benchmarks.length > 0 && section("Benchmarks: the candidate's time over the reference's",
      appendInPages(element("div", { className: "charts" }), results.past_benchmarks, drift, 12)),
  ];
}
