// The results that html.cc put in the page. A row is a case, and a column is a platform.

const STATES = {
  a: { name: "passed", sign: "✓", kind: "passed" },
  b: { name: "failed", sign: "✕", kind: "failed" },
  c: { name: "error", sign: "!", kind: "failed" },
  d: { name: "not run", sign: "!", kind: "failed" },
  e: { name: "skipped", sign: "–", kind: "skipped" },
  f: { name: "platform skip", sign: "–", kind: "listed" },
  g: { name: "expected failure", sign: "–", kind: "listed" },
  h: { name: "soft failure", sign: "✕", kind: "soft" },
  i: { name: "cancelled", sign: "–", kind: "skipped" },
  j: { name: "flaky", sign: "~", kind: "flaky" },
  k: { name: "file skipped", sign: "–", kind: "listed" },
  l: { name: "passes alone", sign: "~", kind: "flaky" },
  "-": { name: "absent", sign: "", kind: "absent" },
};
const STATE_FILTERS = {
  failed: "bcd", soft: "h", flaky: "jl", passed: "ajl", skipped: "efghik", "platform-skipped": "fgk",
};
// Outcomes with one number here do not differ.
const VERDICTS = { a: 0, j: 0, l: 0, b: 1, c: 1, d: 1, h: 1, e: 2, f: 2, g: 2, i: 2, k: 2, "-": 3 };
const CHANGES = ["newly failing", "fixed", "newly skipped", "vanished"];

async function readData(id) {
  const { type, textContent } = byId(id);
  if (type === "application/json") return JSON.parse(textContent);
  const binary = atob(textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function quoteWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

class Results {
  constructor(data) {
    Object.assign(this, data);
    this.rowCount = this.row_rests.length;
    this.lowered = null;
    this.chunks = new Map();
  }

  title(row) {
    return this.names[this.row_prefixes[row]] + this.row_rests[row];
  }

  step(row) {
    return this.names[this.row_steps[row]];
  }

  // A link names a case by its title and step, so that it holds for the next run's page too.
  *rowsNamed(title, step) {
    for (let row = 0; row < this.rowCount; row++) {
      if (title.endsWith(this.row_rests[row]) && this.title(row) === title && this.step(row) === step) {
        yield row;
      }
    }
  }

  repeatCommand({ row, column }) {
    const [start, filter, tail] = this.repeats[column.suites[row]];
    if (!start) return "";
    const single = filter && this.row_has_id[row] && this.title(row) !== this.step(row);
    return [start, single && quoteWord(filter + this.title(row)), tail.trim()].filter(Boolean).join(" ");
  }

  // Pairs of a heading and a text, or null if the page had no room for them.
  async texts({ row, column }) {
    const number = column.texts[row];
    if (!number) return [];
    const directory = await (this.directory ??= readData("text-directory"));
    const chunk = directory.findIndex((numbers) => numbers.includes(number));
    if (chunk < 0) return null;
    if (!this.chunks.has(chunk)) this.chunks.set(chunk, readData(`texts-${chunk}`));
    return (await this.chunks.get(chunk))[directory[chunk].indexOf(number)];
  }

  cellsIn(states) {
    const cells = [];
    for (const column of this.columns) {
      for (let row = 0; row < this.rowCount; row++) {
        if (states.includes(column.states[row])) cells.push({ row, column });
      }
    }
    return cells;
  }

  // The largest group first.
  groupedCells(states, keyOf) {
    const groups = new Map();
    for (const cell of this.cellsIn(states)) {
      const key = keyOf(cell.column.messages[cell.row]);
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(cell);
    }
    return [...groups.values()].sort((a, b) => b.length - a.length);
  }

  message({ row, column }) {
    return this.messages[column.messages[row]];
  }

  longestMillis(row) {
    let longest = 0;
    for (const column of this.columns) longest = Math.max(longest, column.millis[row]);
    return longest;
  }

  differs(row) {
    const first = VERDICTS[this.columns[0].states[row]];
    return this.columns.some((column) => VERDICTS[column.states[row]] !== first);
  }

  // A test for rows whose title, step or message has the word.
  matcher(word) {
    const lower = (texts) => texts.map((text) => text.toLowerCase());
    const { names, rests, messages } = (this.lowered ??= {
      names: lower(this.names), rests: lower(this.row_rests), messages: lower(this.messages),
    });
    const inName = names.map((name) => name.includes(word));
    const inMessage = messages.map((message) => message.includes(word));
    const anyMessage = inMessage.includes(true);
    const maySpan = word.includes(":");
    return (row) =>
      inName[this.row_prefixes[row]] || inName[this.row_steps[row]] ||
      (maySpan ? names[this.row_prefixes[row]] + rests[row] : rests[row]).includes(word) ||
      (anyMessage && this.columns.some((column) => inMessage[column.messages[row]]));
  }

  filteredRows({ q = "", outcome, platform, category, change, label, package: packageName, differs, sort }) {
    const columns = this.columns.filter((c) => !platform || platformTitle(c.platform) === platform);
    const states = Object.hasOwn(STATE_FILTERS, outcome) && STATE_FILTERS[outcome];
    const changeCode = change && String(CHANGES.indexOf(change));
    const cellFits = (column, row) =>
      (column.states[row] !== "-" || column.changes[row] !== "-") &&
      (!states || states.includes(column.states[row])) &&
      (!change || column.changes[row] === changeCode) &&
      (!label || LABELS[column.labels?.[row]?.[0]]?.filter === label) &&
      (!category || this.suites[column.suites[row]]?.category === category);
    const tests = q.toLowerCase().split(/\s+/).filter(Boolean).map((word) => this.matcher(word));
    if (packageName) tests.push((row) => packagesOfRows(this)[row] === packageName);
    if (differs) tests.push((row) => this.differs(row));
    tests.push((row) => columns.some((column) => cellFits(column, row)));
    const rows = [];
    for (let row = 0; row < this.rowCount; row++) {
      if (tests.every((test) => test(row))) rows.push(row);
    }
    if (sort !== "slowest") return rows;
    const millis = new Float64Array(this.rowCount);
    for (const row of rows) millis[row] = this.longestMillis(row);
    return rows.sort((a, b) => millis[b] - millis[a]);
  }
}
