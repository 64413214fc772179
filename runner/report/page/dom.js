// Builds elements. Strings always become text nodes, so nothing in the results is ever markup.

function element(tag, properties, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name === "role" || name.includes("-")) node.setAttribute(name, value);
    else if (name === "style") Object.assign(node.style, value);
    else node[name] = value;
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const byId = (id) => document.getElementById(id);
const withCommas = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${withCommas(number)} ${noun}${number === 1 ? "" : "s"}`;
const quiet = (text) => element("span", { className: "quiet" }, text);
const platformTitle = (platform) => platform || "no platform";

function elapsed(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

// Shows the first items, and a button that shows more.
function appendInPages(parent, items, render, pageSize = 50) {
  let shown = 0;
  const more = element("button", { type: "button", className: "more", onclick: showPage });
  function showPage() {
    more.before(...items.slice(shown, (shown += pageSize)).map(render));
    if (shown >= items.length) more.remove();
    more.textContent = `Show more (${withCommas(items.length - shown)} left)`;
  }
  parent.append(more);
  showPage();
  return parent;
}

// A heading that starts with "#" is that of a column of numbers.
function table(headings, rows, pageSize) {
  const cell = (tag, content, i) =>
    element(tag, { className: headings[i].startsWith("#") ? "number" : "" }, content);
  const head = element("tr", {}, headings.map((text, i) => cell("th", text.replace("#", ""), i)));
  const row = (cells) => element("tr", {}, cells.map((content, i) => cell("td", content, i)));
  return appendInPages(element("table", {}, head), rows, row, pageSize);
}

function section(title, ...content) {
  return element("section", {}, element("h2", {}, title), ...content);
}

function copyable(command) {
  const code = element("code", {}, command);
  const copy = () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(command).catch(() => {});
  };
  return element("div", { className: "command" }, code,
    element("button", { type: "button", onclick: copy }, "Copy"));
}

function linkIfWeb(text) {
  return /^https?:\/\/\S+$/.test(text) ? element("a", { href: text, rel: "noreferrer" }, text) : text;
}
