// Results by package: a step's Bazel package, else the folder or the dotted path of a case's name.

const NO_PACKAGE = "no package";

function packageName(step, prefix) {
  if (/^(@.*)?\/\/.*:/.test(step)) return step.slice(0, step.indexOf(":"));
  const owner = prefix.split("::")[0];
  if (owner.includes("/")) return owner.slice(0, owner.lastIndexOf("/"));
  const end = owner.endsWith(".py") ? -1 : owner.lastIndexOf(".");
  return end > 0 ? owner.slice(0, end) : step || NO_PACKAGE;
}

// One name for each row.
function packagesOfRows(results) {
  const { row_steps: steps, row_prefixes: prefixes, names } = results;
  let name;
  return (results.packages ??= steps.map((step, row) => {
    const isAsBefore = step === steps[row - 1] && prefixes[row] === prefixes[row - 1];
    return isAsBefore ? name : (name = packageName(names[step], names[prefixes[row]]));
  }));
}

function totalsByPackage(results) {
  const packages = new Map();
  packagesOfRows(results).forEach((name, row) => {
    if (!packages.has(name)) packages.set(name, { name, counts: [0, 0, 0], millis: 0, failsOn: new Set() });
    const totals = packages.get(name);
    for (const column of results.columns) {
      const state = column.states[row];
      // The totals count a file that was skipped whole once.
      if (state === "-" || state === "k") continue;
      const verdict = state === "h" ? VERDICTS.e : VERDICTS[state];
      totals.counts[verdict]++;
      totals.millis += column.millis[row];
      if (verdict === VERDICTS.b) totals.failsOn.add(platformTitle(column.platform));
    }
  });
  return [...packages.values()].filter(({ counts }) => counts.some(Boolean))
    .sort((a, b) => b.counts[1] - a.counts[1] || a.name.localeCompare(b.name, "en", { numeric: true }));
}

function packagesSection(results) {
  const packages = totalsByPackage(results);
  const row = ({ name, counts: [passed, failures, skipped], millis, failsOn }) => {
    const tests = passed + failures + skipped;
    const count = (number, outcome) =>
      number ? casesLink({ package: name, outcome }, withCommas(number)) : quiet("0");
    const where = results.columns.length > 1 && failsOn.size > 0 && quiet(` fails on ${[...failsOn].sort().join(", ")}`);
    return [[element("span", { className: "title" }, name), where],
      totalsBar({ tests, passed, failures, errors: 0, skipped }), count(tests), count(passed, "passed"),
      count(failures, "failed"), count(skipped, "skipped"), elapsed(millis / 1000)];
  };
  return packages.length > 1 && Object.assign(section("By package",
    table(["Package", "", "#Cases", "#Passed", "#Failed", "#Skipped", "#Time"], packages.map(row), 15)),
  { id: "packages" });
}
