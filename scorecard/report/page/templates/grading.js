// The grading queue: what is shown of an answer, and what each key does.

const panes = byId("panes");
let cover = null; // the key that opened what covers the panes
let digits = ""; // of a score that may have another
let sought = "";

const place = () => (progress.at === null ? queue.answers.length : queue.answers.findIndex(({ id }) => id === progress.at));
const answer = () => queue.answers[place()];
const task = () => queue.tasks[answer().task];
const kept = () => progress.grades[progress.at];
const ungraded = () => queue.answers.filter(({ id }) => !progress.grades[id]);
const say = (text) => (byId("message").textContent = text);

// Scores are pairs, in the order given, so that any name is safe and the last can be taken back.
function draft() {
  return (progress.drafts[progress.at] ??= { scores: [], fabricated: kept()?.fabricated ?? false, note: kept()?.note ?? "" });
}

function shownScores() {
  const { scores, fabricated } = draft();
  const shown = new Map(scores.length === 0 && kept() ? Object.entries(kept().scores) : scores);
  if (fabricated && task().evidenceDimension) shown.set(task().evidenceDimension, 0);
  return shown;
}

function unscored() {
  const { scores, fabricated } = draft();
  const settled = (name) => scores.some(([scored]) => scored === name) || (fabricated && name === task().evidenceDimension);
  return task().dimensions.filter(([name]) => !settled(name));
}

function resultOf(grade, { dimensions, passMark, evidenceDimension }) {
  const points = Object.values(grade.scores).reduce((sum, each) => sum + each, 0);
  const most = dimensions.reduce((sum, [, each]) => sum + each, 0);
  const passed = points >= passMark && !(grade.fabricated && !evidenceDimension);
  return `${passed ? "pass" : "fail"}, ${points} of ${most}`;
}

function pane(id, title, ...children) {
  const view = element("section", "card", element("h2", "", title), element("div", "pane", ...children));
  view.id = id;
  view.tabIndex = 0;
  return view;
}

function underline(root, texts) {
  const pattern = new RegExp(`(${texts.map((text) => text.replace(/[^\w\s]/g, "\\$&").replace(/ /g, "\\s+")).join("|")})`);
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) node.replaceWith(...node.data.split(pattern).map((part, index) => (index % 2 ? element("mark", "", part) : part)));
}

function answerPane({ answer: text, marks, evidenceCheck, newFiles, patch }) {
  const written = element("div", "pane", proseView(text), newFiles.map(([path, content]) => [element("h3", "", `New file ${path}`), proseView(content)]));
  if (marks.length > 0) underline(written, marks);
  const check = marks.length > 0
    ? element("div", "marks fail", element("strong", "", evidenceCheck), element("ul", "", marks.map((mark) => element("li", "", element("code", "", mark)))))
    : element("p", "dim", evidenceCheck);
  return pane("answer", "Answer", check, written, patch.length > 0 && [element("h3", "", "Changes"), patchView(patch)]);
}

function filesPane({ files, filesLeftOut }) {
  const views = files.map(([path, text]) => element("details", "", element("summary", "", element("code", "", path)), element("pre", "fenced", text)));
  const rest = filesLeftOut > 0 && nothing(`${filesLeftOut} more are left out of this page.`);
  return pane("cover", "The task's files", views.length > 0 ? views : nothing("(none were stored)"), rest);
}

function endPane() {
  const left = ungraded().length;
  return pane("cover", "End of the queue",
    element("p", "", `You graded ${queue.answers.length - left} of ${queue.answers.length}.`),
    left > 0 && element("p", "", button("", () => press("Enter"), `Return to the ${left} skipped`)),
    element("p", "", "Write your name above, choose Save grades, and send the file to whoever made this page. They take it in with ", element("code", "", "scorecard import FILE"), "."));
}

const COVERS = {
  t: () => pane("cover", "Transcript", answer().steps.length > 0 ? answer().steps.map((step) => stepView(step)) : nothing("(no transcript)")),
  f: () => filesPane(task()),
  "?": () => pane("cover", "Keys", byId("keys").content.cloneNode(true)),
};

function drawPanes() {
  panes.classList.remove("zoomed");
  if (!answer()) {
    panes.replaceChildren(endPane());
  } else if (cover) {
    panes.replaceChildren(COVERS[cover]());
  } else {
    const { prompt, rubricTitle, rubric, reference, referencePatch } = task();
    panes.replaceChildren(
      element("div", "column", pane("prompt", "Prompt", proseView(prompt)), answerPane(answer())),
      element("div", "column", pane("rubric", rubricTitle, proseView(rubric)), pane("reference", "Reference", referencePatch ? patchView(referencePatch) : proseView(reference))));
  }
  panes.scrollTop = 0;
  (byId("answer") ?? byId("cover")).focus({ preventScroll: true });
}

function dimensionView([name, most]) {
  const given = shownScores().get(name);
  let choices;
  if (most <= 10) {
    choices = Array.from({ length: most + 1 }, (_, points) => {
      const choice = button("", () => score(name, points), `${points}`);
      choice.setAttribute("aria-pressed", points === given);
      choice.ariaLabel = `${name} ${points}`;
      return choice;
    });
  } else {
    choices = element("select", "", new Option("–", ""), Array.from({ length: most + 1 }, (_, points) => new Option(points, points, false, points === given)));
    choices.ariaLabel = name;
    choices.addEventListener("change", () => choices.value && score(name, Number(choices.value)));
  }
  return element("div", name === unscored()[0]?.[0] ? "dimension turn" : "dimension", element("span", "", name), choices);
}

function drawControls() {
  const total = queue.answers.length;
  const option = ({ id }, index) => new Option(`${index + 1} of ${total}${progress.grades[id] ? " ✓" : ""}`, index);
  byId("place").replaceChildren(...queue.answers.map(option), new Option("End", total));
  byId("place").value = place();
  byId("progress").textContent = `${total - ungraded().length} graded`;
  byId("save").disabled = ungraded().length === total;
  document.body.classList.toggle("ended", !answer());
  byId("title").replaceChildren();
  if (answer()) {
    byId("title").append(task().id, element("span", "dim", task().title), element("span", kept() ? "tag" : "", kept() && `kept: ${resultOf(kept(), task())}`));
    byId("scores").replaceChildren(...task().dimensions.map(dimensionView));
    byId("fabricated").checked = draft().fabricated;
    byId("note").value = draft().note;
  }
  keepProgress();
}

function go(to) {
  progress.at = queue.answers[Math.max(to, 0)]?.id ?? null;
  cover = null;
  digits = "";
  drawPanes();
  drawControls();
}

// Scrolls the rubric to what it says of the dimension that is next, where the rubric has a scroll bar of its own.
function followRubric() {
  const name = unscored()[0]?.[0].toLowerCase();
  const heading = name && all("#rubric .heading").find((each) => each.textContent.toLowerCase().includes(name));
  if (heading) byId("rubric").scrollTop = heading.offsetTop - 40;
}

function keepGrade() {
  const { fabricated, note } = draft();
  progress.grades[progress.at] = { at: new Date().toISOString(), scores: Object.fromEntries(shownScores()), fabricated, note };
  delete progress.drafts[progress.at];
  say(`Kept no. ${place() + 1}: ${resultOf(kept(), task())}.`);
}

function finishIfScored() {
  if (unscored().length > 0) {
    followRubric();
    return drawControls();
  }
  keepGrade();
  const next = queue.answers.findIndex(({ id }, index) => index > place() && !progress.grades[id]);
  go(next < 0 ? queue.answers.length : next);
}

function score(name, points) {
  digits = "";
  draft().scores = [...draft().scores.filter(([scored]) => scored !== name), [name, points]];
  finishIfScored();
}

function typeScore(key) {
  // Scoring a kept grade again starts clean, or its last score would spill onto the next answer.
  if (kept()?.fabricated && draft().scores.length === 0 && !digits) draft().fabricated = false;
  if (unscored().length === 0) return finishIfScored();
  const [[name, most]] = unscored();
  const points = Number(key === "Enter" ? digits : digits + key);
  digits = "";
  if (points > most) {
    say(`${name} goes from 0 to ${most}.`);
  } else if (key !== "Enter" && points > 0 && points * 10 <= most) {
    digits = `${points}`;
    say(`${name} ${digits}: type another digit, or enter.`);
  } else {
    score(name, points);
  }
}

function toggleFabricated() {
  draft().fabricated = !draft().fabricated;
  const amends = kept() && draft().scores.length === 0;
  if (!amends) return finishIfScored();
  if (draft().fabricated || !task().evidenceDimension) keepGrade();
  else say("Score it again to replace the kept grade.");
  drawControls();
}

function setNote() {
  draft().note = byId("note").value;
  if (kept() && draft().scores.length === 0) Object.assign(kept(), { note: draft().note, at: new Date().toISOString() });
  keepProgress();
}

function takeBack() {
  if (!digits) draft().scores.pop();
  digits = "";
  followRubric();
  drawControls();
}

const focusedPane = () => document.activeElement.closest("#panes section") ?? byId("answer") ?? byId("cover");

function scrollPane(by) {
  const own = focusedPane();
  (own.scrollHeight > own.clientHeight ? own : panes).scrollBy(0, by);
}

function zoom() {
  const own = focusedPane();
  for (const each of all("#panes section")) each.classList.toggle("chosen", each === own);
  panes.classList.toggle("zoomed");
}

function findText(asks) {
  if (asks) {
    sought = prompt("Find") ?? "";
    getSelection().collapse(focusedPane(), 0);
  }
  if (sought && !find(sought, false, false, true)) say(`"${sought}" is not here.`);
}

function setCover(key) {
  cover = cover === key ? null : key;
  drawPanes();
}

function save() {
  if (!byId("save").disabled) say(`Saved ${saveGrades()}. Send it to whoever made this page.`);
}

const ALIASES = { ArrowRight: "s", ArrowLeft: "b" };

function actionFor(key) {
  const always = { s: () => go(place() + 1), b: () => go(place() - 1), q: cover ? () => setCover(null) : save };
  if (!answer()) return { ...always, Enter: () => ungraded().length > 0 && go(queue.answers.indexOf(ungraded()[0])) }[key];
  if (/^[0-9]$/.test(key) || (key === "Enter" && digits)) return () => typeScore(key);
  if (key in COVERS) return () => setCover(key);
  return {
    ...always,
    Backspace: takeBack,
    Escape: () => setCover(null),
    Enter: sought && (() => findText(false)),
    x: toggleFabricated,
    n: () => byId("note").focus(),
    z: zoom,
    c: () => togglePatch(panes),
    "/": () => findText(true),
    j: () => scrollPane(60),
    k: () => scrollPane(-60),
    g: () => scrollPane(-1e7),
    G: () => scrollPane(1e7),
  }[key];
}

function press(key) {
  const action = actionFor(ALIASES[key] ?? key);
  if (!action) return false;
  say("");
  action();
  return true;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  if (event.target.matches("#by, #note")) {
    if (event.key === "Enter" || event.key === "Escape") focusedPane().focus({ preventScroll: true });
  } else if (!(event.key === "Enter" && event.target.matches("button, summary")) && press(event.key)) {
    event.preventDefault();
  }
});
for (const control of all("[data-key]")) control.addEventListener("click", () => press(control.dataset.key));
byId("place").addEventListener("change", (event) => go(Number(event.target.value)));
byId("fabricated").addEventListener("change", toggleFabricated);
byId("note").addEventListener("input", setNote);
byId("save").addEventListener("click", save);
byId("by").addEventListener("input", (event) => {
  progress.by = event.target.value;
  keepProgress();
});
byId("theme").addEventListener("click", () => {
  progress.theme = document.documentElement.dataset.theme = otherTheme();
  keepProgress();
});
// A second tab on the same queue follows this one, so that neither overwrites the other's grades.
addEventListener("storage", (event) => {
  if (event.key !== STORAGE_KEY) return;
  progress.grades = { ...progress.grades, ...storedProgress()?.grades };
});
if (progress.theme) document.documentElement.dataset.theme = progress.theme;
byId("by").value = progress.by;
go(place());
