// Opens attempts. The address holds the open one, or two with a comma between, so that it can be shared.

const dialog = byId("attempt");
const body = byId("attempt-body");
const runs = JSON.parse(byId("runs").textContent); // oldest first, each with its id and label
const packedTasks = new Map(all("script[data-task]").map((script) => [script.dataset.task, script]));
let unpacked = { task: null, data: null };
let shown = [];
let leaving = false;

async function read(id) {
  const task = id.split("/").at(-2);
  if (unpacked.task !== task) unpacked = { task, data: unpack(packedTasks.get(task).textContent) };
  const { attempts, solutions } = await unpacked.data;
  const attempt = attempts.find((each) => each.id === id);
  return { ...attempt, solution: solutions[attempt.solution] };
}

function address(ids) {
  return "#" + ids.map((id) => id.split("/").map(encodeURIComponent).join("/")).join(",");
}

// As on the command line, a run is `latest`, a label, or a part of an id, and may be left out.
function findAttempt(name) {
  const [rep = "", task = "", run = "latest"] = name.toLowerCase().replace(/\/$/, "").split("/").reverse();
  let fitting = runs.filter(({ id, label }) => id.toLowerCase() === run || label?.toLowerCase() === run).slice(-1);
  if (fitting.length === 0) fitting = run === "latest" ? runs.slice(-1) : runs.filter(({ id }) => id.toLowerCase().includes(run));
  if (fitting.length !== 1) return undefined;
  const wanted = `${fitting[0].id}/${task}/rep${rep.replace(/^rep/, "")}`.toLowerCase();
  return [...cells.keys()].find((id) => id.toLowerCase() === wanted);
}

function addressed() {
  const names = location.hash.slice(1).split(",").filter(Boolean).slice(0, 2);
  try {
    return names.map(decodeURIComponent);
  } catch {
    return names;
  }
}

function go(ids) {
  history.replaceState(history.state, "", ids.length ? address(ids) : location.href.split("#")[0]);
  route();
}

function openLink(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState({ ...choices(), openedHere: true }, "", link.href);
  route();
}

// Opening added one entry to the history, so closing takes it away again.
function closeAttempt() {
  if (leaving) return;
  leaving = Boolean(history.state?.openedHere);
  if (leaving) history.back();
  else go([]);
}

async function route() {
  const before = cells.get(shown[0]);
  const names = addressed();
  const ids = names.map((name) => (cells.has(name) ? name : findAttempt(name)));
  const missing = names.filter((_, index) => !ids[index]);
  byId("missing").hidden = missing.length === 0;
  byId("missing").textContent = `This page has no attempt ${missing.join(" or ")}. The link may be for another report.`;
  const wanted = (shown = ids.filter(Boolean));
  leaving = false;
  if (wanted.length === 0) {
    dialog.close();
    body.replaceChildren();
    if (missing.length > 0) byId("missing").scrollIntoView({ block: "center" });
    else before?.focus();
    return;
  }
  if (!dialog.open) dialog.showModal();
  const attempts = await Promise.all(wanted.map(read));
  if (wanted === shown) display(attempts);
}

function display(attempts) {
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
  const others = all("a.cell", cell.closest("tr")).filter((other) => other !== cell);
  const elsewhere = others.filter((other) => other.closest("td") !== cell.closest("td"));
  const candidates = elsewhere.length > 0 ? elsewhere : others;
  return candidates.find((other) => other.dataset.outcome !== cell.dataset.outcome) ?? candidates[0];
}

function step(by) {
  const cell = neighbour(cells.get(shown[0]), by);
  if (cell) go([cell.dataset.id]);
}

function toggleBeside() {
  const other = shown.length === 1 && contrast(cells.get(shown[0]));
  go(other ? [shown[0], other.dataset.id] : [shown[0]]);
}

const jump = (index) => body.children[index]?.scrollIntoView();

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Copy the address bar";
  }
}

function keyActions(target) {
  if (dialog.open) {
    const jumps = Object.fromEntries(Object.keys(PARTS).map((_, index) => [index + 1, () => jump(index)]));
    return { ...jumps, ArrowLeft: () => step(-1), ArrowRight: () => step(1), s: toggleBeside, c: () => togglePatch(body), Escape: closeAttempt };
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
byId("jumps").append(
  ...Object.keys(PARTS).map((name, index) => button("", () => jump(index), element("kbd", "", `${index + 1}`), name)),
  button("", toggleBeside, element("kbd", "", "s"), "Side by side"),
);
document.querySelector("main").addEventListener("click", openLink);
byId("beside").addEventListener("change", (event) => go([shown[0], event.target.value].filter(Boolean)));
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("copy").addEventListener("click", copyLink);
byId("close").addEventListener("click", closeAttempt);
dialog.addEventListener("close", () => !dialog.open && shown.length > 0 && closeAttempt());
dialog.addEventListener("mousedown", (event) => event.target === dialog && closeAttempt());
addEventListener("popstate", () => {
  rememberChoices();
  route();
});
route();
