// All that the reader has chosen is in the address after "#", so that any view can be linked to.

function readAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function addressOf(choices) {
  return `#${new URLSearchParams(Object.entries(choices).filter(([, value]) => value))}`;
}

// Typing and stepping through cases would flood the history, so this adds no entry to it.
function choose(changes) {
  history.replaceState(null, "", addressOf({ ...readAddress(), ...changes }));
  dispatchEvent(new Event("hashchange"));
}

function casesLink(filters, ...content) {
  return element("a", { href: addressOf({ view: "cases", ...filters }) }, ...content);
}

function caseChoices(results, row) {
  const [title, step] = [results.title(row), results.step(row)];
  return { case: title, step, nth: [...results.rowsNamed(title, step)].indexOf(row) };
}

function chosenRow(results) {
  const choices = readAddress();
  if (!choices.case) return undefined;
  return [...results.rowsNamed(choices.case, choices.step ?? "")][choices.nth ?? 0];
}

function caseLink(results, row) {
  const open = (event) => {
    event.preventDefault();
    choose(caseChoices(results, row));
  };
  const href = addressOf({ view: "cases", case: results.title(row), step: results.step(row) });
  return element("a", { href, className: "title", onclick: open }, results.title(row));
}
