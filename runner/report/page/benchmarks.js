// Plots each benchmark's interval against no change and against its tolerance, on one log scale.

const WIDEST_PLOTTED_RATIO = 2;

const slowdown = (ratio) => `${ratio < 1 ? "" : "+"}${((ratio - 1) * 100).toFixed(2)}%`;

function intervalInWords({ low, high }) {
  if (low && high) return `${slowdown(low)} to ${slowdown(high)}`;
  if (high) return `at most ${slowdown(high)}`;
  return low ? `at least ${slowdown(low)}` : "too few rounds";
}

function intervalPlot(benchmark, reach) {
  const { ratio, low = 0, high = Infinity, tolerance, verdict } = benchmark;
  const at = (value) => 50 + 50 * Math.max(-1, Math.min(1, Math.log(value) / reach));
  const mark = (className, value) => element("span", { className, style: { left: `${at(value)}%` } });
  const title = `${intervalInWords(benchmark)} after ${counted(benchmark.rounds, "round")}`;
  const bar = mark("interval", low);
  bar.style.width = `${at(high) - at(low)}%`;
  return element("div", { className: "plot", role: "img", "aria-label": title, title, "data-verdict": verdict },
    mark("unchanged", 1), mark("tolerance", 1 + tolerance), bar, mark("ratio", ratio));
}

function benchmarksSection(results) {
  const { benchmarks } = results;
  if (!benchmarks?.length) return null;
  const farthest = benchmarks.reduce((most, { ratio, low = ratio, high = ratio, tolerance }) =>
    Math.max(most, 1 / low, high, 1 + tolerance), 1.01);
  const reach = 1.1 * Math.log(Math.min(farthest, WIDEST_PLOTTED_RATIO));
  const rows = benchmarks.map((benchmark) => [
    [casesLink({ q: benchmark.name }, benchmark.name),
      results.platforms.length > 1 && quiet(` on ${platformTitle(results.suites[benchmark.suite].platform)}`)],
    benchmark.verdict, slowdown(benchmark.ratio), intervalInWords(benchmark), intervalPlot(benchmark, reach)]);
  const scale = `${slowdown(Math.exp(-reach))} to ${slowdown(Math.exp(reach))}`;
  return section("Benchmarks", table(["Benchmark", "Verdict", "#Slowdown", "#Interval", scale], rows),
    quiet("The solid line is no change, and the dashed line is the tolerance."));
}
