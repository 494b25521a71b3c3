// The parts of an open attempt, or of two side by side.

function factsView(facts) {
  const pair = ([name, value]) => element("div", "", element("dt", "", name), element("dd", value === "unknown" ? "dim" : "", value));
  return element("dl", "facts", facts.map(pair));
}

function tags(names) {
  return names.map((name) => element("span", "tag", name));
}

// A check's explanation puts names between backticks. An error's or a person's is another's text, and stays as it is.
function explanationView({ explanation, outcome, tags }) {
  if (outcome === "error" || tags.includes("overruled")) return element("p", "prose", explanation);
  return element("p", "prose", explanation.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part)));
}

function missedView(missed) {
  const rows = missed.map(([name, message]) => element("li", "", element("code", "", name), message && folded(message, "dim")));
  return element("div", "missed", element("div", "who", "Missed tests"), element("ul", "", rows));
}

function historyView({ what, counts, note }) {
  return element("div", "history", element("p", "", what, " ", counts && tags(["decides the outcome"])), note && element("p", "prose dim", note));
}

function verdictView(attempt) {
  const [mark, kind] = attempt.glyph;
  const tokens = attempt.tokens.map(([name, value]) => [name === "total" ? "total tokens" : name.replace("_", " "), value]);
  return [
    element("div", "verdict", element("span", `cell ${kind}`, mark), element("strong", "", attempt.outcome),
      attempt.reason && element("code", "", attempt.reason), tags(attempt.tags), attempt.baseline && tags(["baseline, no model"])),
    attempt.explanation && explanationView(attempt),
    attempt.cause && element("p", "cause", attempt.cause),
    attempt.cautions.map((text) => element("p", "caveat", text)),
    attempt.missed.length > 0 && missedView(attempt.missed),
    attempt.review.map(([what, quote]) => element("div", "history", element("p", "", what), element("p", "prose dim", quote))),
    attempt.history.map(historyView),
    factsView(attempt.facts.filter(([name]) => !attempt.baseline || name !== "cost")),
    !attempt.baseline && factsView(tokens),
    attempt.answer && element("div", "step answer", element("div", "who", "Answer"), proseView(attempt.answer)),
  ];
}

function conversationView({ steps }, paired) {
  return steps.length ? steps.map((step) => stepView(step, paired)) : [nothing("No transcript.")];
}

function solutionView({ patch, script }) {
  return patch ? patchView(patch) : folded(script, "listing log", 80);
}

function changesView(attempt, paired) {
  const own = attempt.noPatch ? nothing(attempt.noPatch) : patchView(attempt.patch);
  if (!attempt.solution) return [own];
  if (paired) return [own, element("details", "", element("summary", "who", "The task's solution"), solutionView(attempt.solution))];
  const column = (title, view) => element("div", "pane", element("div", "who", title), view);
  return [element("div", "against", column("The agent's changes", own), column("The task's solution", solutionView(attempt.solution)))];
}

function logView({ log }) {
  if (log.length === 0) return [nothing("No log is stored.")];
  return log.map(([heading, text, ending]) =>
    element("div", "listing", heading && element("div", "log-head", element("strong", "", heading), element("span", "dim", ending)), folded(text, "log", 80)));
}

const PARTS = { Verdict: verdictView, Conversation: conversationView, Changes: changesView, "Verify log": logView };

function attemptName(attempt) {
  return [attempt.runName, `rep${attempt.rep}`].filter(Boolean).join(", ");
}

// On a narrow screen the two panes are one above the other, so each has a way to the other.
function paneName(attempts, index) {
  const toOther = (event) => event.target.closest(".panes").children[1 - index].scrollIntoView();
  const arrow = index === 0 ? "↓" : "↑";
  return element("div", "pane-name", attemptName(attempts[index]), button("other", toOther, `${arrow} ${attemptName(attempts[1 - index])}`));
}

// One section for each part, so that two attempts stay level with each other.
function attemptSections(attempts) {
  const paired = attempts.length > 1;
  const sections = Object.entries(PARTS).map(([name, view], place) => {
    const panes = attempts.map((attempt, index) => element("div", "pane", paired && paneName(attempts, index), view(attempt, paired)));
    return element("section", "", place > 0 && element("h3", "", name), element("div", "panes", panes));
  });
  const command = element("code", "", `scorecard show ${attempts[0].id}`);
  return [...sections, element("p", "hint", "With the archive, ", command, " reads what this page leaves out.")];
}
