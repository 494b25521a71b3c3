// The grid: its filters, and the way through its cells. Filters and theme are kept in the browser's history entry.

const cells = new Map(all("a.cell").map((cell) => [cell.dataset.id, cell]));
const liveCells = (root = document) => all("a.cell:not(.faded)", root);
const FIELDS = ["area", "why", "find"];
const isPressed = (chip) => chip.getAttribute("aria-pressed") === "true";
let tabStop = null;

// The grid is one stop for Tab, and the arrows move within it.
function setTabStop(cell) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = cell;
  if (cell) cell.tabIndex = 0;
}

function choices() {
  return {
    chips: all(".chip").filter(isPressed).map((chip) => chip.dataset.filter),
    fields: FIELDS.map((id) => byId(id).value),
    theme: document.documentElement.dataset.theme,
  };
}

function rememberChoices(more = {}) {
  history.replaceState({ ...history.state, ...choices(), ...more }, "");
}

function restoreChoices() {
  const { chips = [], fields = [], theme } = history.state ?? {};
  for (const chip of all(".chip")) chip.setAttribute("aria-pressed", chips.includes(chip.dataset.filter));
  FIELDS.forEach((id, index) => (byId(id).value = fields[index] ?? ""));
  if (theme) document.documentElement.dataset.theme = theme;
  applyFilters();
}

function applyFilters() {
  const { chips, fields: [area, why, typed] } = choices();
  const outcomes = chips.filter((name) => name !== "differ");
  const words = typed.trim().toLowerCase();
  const rowFits = (row) =>
    (!area || row.dataset.area === area) &&
    (!chips.includes("differ") || "differs" in row.dataset) &&
    row.cells[0].textContent.toLowerCase().includes(words);
  const cellFits = ({ dataset }) =>
    (outcomes.length === 0 || outcomes.includes(dataset.outcome)) && (!why || dataset.why.split(" ").includes(why));
  for (const row of all("#grid tbody tr")) {
    const fits = rowFits(row);
    for (const cell of all("a.cell", row)) cell.classList.toggle("faded", !fits || !cellFits(cell));
    const needsCell = outcomes.length > 0 || why !== "";
    row.hidden = !fits || (needsCell && liveCells(row).length === 0);
  }
  byId("no-match").hidden = all("#grid tbody tr:not([hidden])").length > 0;
  setTabStop(liveCells()[0]);
}

function changeFilters() {
  applyFilters();
  rememberChoices();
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

for (const cell of cells.values()) cell.tabIndex = -1;
for (const chip of all(".chip")) {
  chip.addEventListener("click", () => {
    chip.setAttribute("aria-pressed", !isPressed(chip));
    changeFilters();
  });
}
for (const id of FIELDS) byId(id).addEventListener("input", changeFilters);
byId("grid").addEventListener("focusin", (event) => event.target.matches("a.cell") && setTabStop(event.target));
byId("theme").addEventListener("click", () => {
  document.documentElement.dataset.theme = otherTheme();
  rememberChoices();
});
restoreChoices();
