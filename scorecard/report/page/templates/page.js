const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const dialog = byId("attempt");
const body = byId("attempt-body");
const cells = new Map(all("a.cell").map((cell) => [cell.dataset.id, cell]));
const sources = new Map(all("script[data-id]").map((script) => [script.dataset.id, script]));
const liveCells = (root = document) => all("a.cell:not(.faded)", root);
const read = (id) => JSON.parse(sources.get(id).textContent);
let shown = [];
let tabStop = null;

// The grid is one stop for Tab, and the arrows move within it.
function setTabStop(cell) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = cell;
  if (cell) cell.tabIndex = 0;
}

function applyFilters() {
  const outcomes = all('.chip[aria-pressed="true"]').map((chip) => chip.dataset.outcome);
  const area = byId("area").value;
  const words = byId("find").value.trim().toLowerCase();
  for (const row of all("#grid tbody tr")) {
    const fits = (!area || row.dataset.area === area) && row.cells[0].textContent.toLowerCase().includes(words);
    for (const cell of all("a.cell", row)) {
      cell.classList.toggle("faded", !fits || (outcomes.length > 0 && !outcomes.includes(cell.dataset.outcome)));
    }
    row.hidden = !fits || (outcomes.length > 0 && liveCells(row).length === 0);
  }
  byId("no-match").hidden = all("#grid tbody tr:not([hidden])").length > 0;
  setTabStop(liveCells()[0]);
}

function neighbour(cell, step) {
  const order = [...cells.values()].filter((each) => each === cell || !each.classList.contains("faded"));
  return order[order.indexOf(cell) + step];
}

function aboveOrBelow(cell, step) {
  const rows = all("#grid tbody tr").filter((row) => row.contains(cell) || liveCells(row).length > 0);
  const row = rows[rows.indexOf(cell.closest("tr")) + step];
  const distance = (other) => Math.abs(other.getBoundingClientRect().x - cell.getBoundingClientRect().x);
  return row && liveCells(row).sort((a, b) => distance(a) - distance(b))[0];
}

// The address holds the open attempt, or two with a comma between, so that it can be shared.
function address(ids) {
  return "#" + ids.map((id) => id.split("/").map(encodeURIComponent).join("/")).join(",");
}

function addressed() {
  try {
    return location.hash.slice(1).split(",").map(decodeURIComponent).filter((id) => sources.has(id)).slice(0, 2);
  } catch {
    return [];
  }
}

function go(ids) {
  history.replaceState(null, "", ids.length ? address(ids) : location.href.split("#")[0]);
  route();
}

function route() {
  const before = cells.get(shown[0]);
  shown = addressed();
  if (shown.length === 0) {
    dialog.close();
    body.replaceChildren();
    if (before) before.focus();
    return;
  }
  const attempts = shown.map(read);
  const [first] = attempts;
  const cell = cells.get(first.id);
  const about = [attempts.length === 1 && attemptName(first), first.title].filter(Boolean).join(" · ");
  byId("attempt-title").replaceChildren(first.task, " ", element("span", "dim", about));
  offerOthers(cell);
  byId("previous").disabled = !neighbour(cell, -1);
  byId("next").disabled = !neighbour(cell, 1);
  byId("copy").textContent = "Copy link";
  dialog.classList.toggle("two", attempts.length > 1);
  body.replaceChildren(...attemptSections(attempts));
  if (!dialog.open) dialog.showModal();
  body.scrollTop = 0;
  body.focus();
}

function offerOthers(cell) {
  const names = all("#grid.several thead th").map((heading) => heading.lastChild.textContent.trim());
  const others = all("a.cell", cell.closest("tr")).filter((other) => other !== cell).map((other) => {
    const { id, outcome } = other.dataset;
    const name = [names[other.closest("td").cellIndex], id.split("/").at(-1)].filter(Boolean).join(", ");
    return new Option(`Beside ${name}: ${outcome}`, id, false, id === shown[1]);
  });
  byId("beside").replaceChildren(new Option(shown.length > 1 ? "Alone" : "Side by side with…", ""), ...others);
  byId("beside").hidden = others.length === 0;
}

// The most telling attempt to set beside one: from another run if there is one, and with another outcome.
function contrast(cell) {
  const worth = (other) => 2 * (other.closest("td") !== cell.closest("td")) + (other.dataset.outcome !== cell.dataset.outcome);
  return all("a.cell", cell.closest("tr")).filter((other) => other !== cell).sort((a, b) => worth(b) - worth(a))[0];
}

function step(by) {
  const cell = neighbour(cells.get(shown[0]), by);
  if (cell) go([cell.dataset.id]);
}

function toggleBeside() {
  const other = shown.length === 1 && contrast(cells.get(shown[0]));
  go(other ? [shown[0], other.dataset.id] : [shown[0]]);
}

const jump = (index) => body.children[index].scrollIntoView();

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Copy the address bar";
  }
}

function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

function keyActions(target) {
  if (dialog.open) {
    const jumps = Object.fromEntries(Object.keys(PARTS).map((_, index) => [index + 1, () => jump(index)]));
    return { ...jumps, ArrowLeft: () => step(-1), ArrowRight: () => step(1), s: toggleBeside };
  }
  const find = { "/": () => byId("find").focus() };
  if (!target.matches("a.cell")) return { ...find, ArrowRight: target === document.body && (() => tabStop?.focus()) };
  return {
    ...find,
    ArrowLeft: () => neighbour(target, -1)?.focus(),
    ArrowRight: () => neighbour(target, 1)?.focus(),
    ArrowUp: () => aboveOrBelow(target, -1)?.focus(),
    ArrowDown: () => aboveOrBelow(target, 1)?.focus(),
  };
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const action = keyActions(event.target)[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});
for (const cell of cells.values()) cell.tabIndex = -1;
for (const chip of all(".chip")) {
  chip.addEventListener("click", () => {
    chip.setAttribute("aria-pressed", chip.getAttribute("aria-pressed") !== "true");
    applyFilters();
  });
}
byId("jumps").append(
  ...Object.keys(PARTS).map((name, index) => button("", () => jump(index), element("kbd", "", `${index + 1}`), name)),
  button("", toggleBeside, element("kbd", "", "s"), "Side by side"),
);
byId("grid").addEventListener("focusin", (event) => event.target.matches("a.cell") && setTabStop(event.target));
byId("area").addEventListener("change", applyFilters);
byId("find").addEventListener("input", applyFilters);
byId("beside").addEventListener("change", (event) => go([shown[0], event.target.value].filter(Boolean)));
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("copy").addEventListener("click", copyLink);
byId("close").addEventListener("click", () => go([]));
byId("theme").addEventListener("click", toggleTheme);
dialog.addEventListener("close", () => !dialog.open && shown.length > 0 && go([]));
dialog.addEventListener("mousedown", (event) => event.target === dialog && go([]));
addEventListener("hashchange", route);
applyFilters();
route();
