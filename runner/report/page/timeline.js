// Steps on each device over time, with the waits for their leases. Each host has its own clock.

const LANE_HEIGHT = 24;
const MOST_BARS = 3000;

function spansByHost(results) {
  const hosts = new Map();
  for (const suite of results.suites) {
    if (!suite.started || suite.cached) continue;
    const start = Date.parse(suite.started) / 1000;
    const host = [suite.platform, suite.hostname].filter(Boolean).join(" on ") || "Unnamed host";
    if (!hosts.has(host)) hosts.set(host, []);
    hosts.get(host).push({ suite, asked: start - suite.wait_seconds, start, end: start + suite.seconds });
  }
  return hosts;
}

function timelineBars({ suite, asked, start, end }, lane, place) {
  const name = suite.label ?? suite.name;
  const { failures, errors, passed } = suite.totals;
  const kind = failures + errors > 0 ? "failed" : passed > 0 ? "passed" : "skipped";
  const waited = start > asked ? `, after waiting ${elapsed(suite.wait_seconds)}` : "";
  const title = `${name}: ${elapsed(suite.seconds)}${waited}`;
  const bar = Object.assign(casesLink({ q: name }, name), { className: `span ${kind}`, title });
  Object.assign(bar.style, place(start, end, lane));
  if (!waited) return [bar];
  return [element("span", { className: "span wait", title, style: place(asked, start, lane) }), bar];
}

// Steps that overlap, by sharing the device or waiting for it, get lanes of their own.
function deviceTrack(device, spans, place) {
  const laneEnds = [];
  const bars = spans.flatMap((span) => {
    let lane = laneEnds.findIndex((end) => end <= span.asked);
    if (lane < 0) lane = laneEnds.length;
    laneEnds[lane] = span.end;
    return timelineBars(span, lane, place);
  });
  return element("div", { className: "device" }, element("span", {}, device),
    element("div", { className: "lanes", style: { height: `${laneEnds.length * LANE_HEIGHT}px` } }, bars));
}

const STAGES = ["import", "collection", "cases", "waiting"];
const MOST_STEPS_WITH_WORKERS = 50;

// Waits lie between the cases, and are drawn after them as one.
function stagesOf([, started, imported, collected, ended, busy]) {
  const edges = [started, imported, collected, Math.min(collected + busy, ended), ended];
  return STAGES.map((name, i) => ({ name, from: edges[i], to: edges[i + 1] }));
}

function workerTrack(worker, processes, length) {
  const bars = processes.slice(0, MOST_BARS).flatMap((process) => stagesOf(process).map(({ name, from, to }) =>
    element("span", {
      className: `span ${name}`,
      title: `${name === "cases" ? counted(process[6], "case") : name}: ${elapsed(to - from)}`,
      style: { left: `${(100 * from) / length}%`, width: `${(100 * (to - from)) / length}%` },
    })));
  return element("div", { className: "device" }, element("span", {}, `worker ${worker}`),
    element("div", { className: "lanes", style: { height: `${LANE_HEIGHT}px` } }, bars));
}

function workersOfStep({ suite, processes }, index) {
  const stages = processes.flatMap(stagesOf);
  const spent = STAGES.map((name) => {
    const seconds = stages.reduce((sum, stage) => sum + (stage.name === name ? stage.to - stage.from : 0), 0);
    return element("span", { className: `key ${name}` }, `${name} ${elapsed(seconds)}`);
  });
  const workers = [...new Set(processes.map(([worker]) => worker))].sort((a, b) => a - b);
  const length = Math.max(0.001, suite.seconds);
  const title = `${suite.label ?? suite.name}: ${elapsed(suite.seconds)} on ${counted(workers.length, "worker")}`;
  return element("details", { className: "workers", open: index === 0 },
    element("summary", {}, element("span", {}, title), spent),
    workers.map((worker) => workerTrack(worker, processes.filter(([own]) => own === worker), length)));
}

function workersView(results) {
  const steps = results.suites.map((suite, index) => ({ suite, processes: results.processes[index] }))
    .filter(({ suite, processes }) => !suite.cached && processes.length > 0)
    .sort((a, b) => b.suite.seconds - a.suite.seconds).slice(0, MOST_STEPS_WITH_WORKERS);
  return steps.length > 0 && section("Where the time went",
    element("p", { className: "quiet" },
      "The longest steps, with the time of all their workers added up. Waiting is for device memory, for a core, and for the process to end."),
    steps.map(workersOfStep));
}

function hostTimeline([host, allSpans]) {
  const spans = allSpans.sort((a, b) => a.asked - b.asked).slice(0, MOST_BARS);
  const origin = spans[0].asked;
  const length = Math.max(0.001, ...spans.map(({ end }) => end - origin));
  const percent = (seconds) => `${(100 * seconds) / length}%`;
  const place = (from, to, lane) =>
    ({ left: percent(from - origin), width: percent(to - from), top: `${lane * LANE_HEIGHT}px` });
  const devices = new Map();
  for (const span of spans) {
    const ids = span.suite.devices;
    for (const name of ids.length ? ids.map((id) => `device ${id}`) : ["no device"]) {
      if (!devices.has(name)) devices.set(name, []);
      devices.get(name).push(span);
    }
  }
  const names = [...devices.keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => quiet(share ? elapsed(share * length) : "0"));
  return section(host, names.map((name) => deviceTrack(name, devices.get(name), place)),
    element("div", { className: "device" }, element("span", {}), element("div", { className: "axis" }, ticks)),
    allSpans.length > MOST_BARS && quiet(`Only the first ${counted(MOST_BARS, "step")} are shown.`));
}

function timelineView(results) {
  const hosts = [...spansByHost(results)];
  const note = hosts.length ? "Hatched bars are waits for a device. Cached steps are left out."
    : "No step that ran has a start time.";
  return [element("p", { className: "quiet" }, note), appendInPages(element("div", {}), hosts, hostTimeline, 10),
    workersView(results) || ""];
}
