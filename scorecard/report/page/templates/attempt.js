"use strict";

// Everything from the archive goes in as a text node, never as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.flat().filter(Boolean));
  return made;
}

function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", action);
  return made;
}

// A long text shows its head and its tail, where a test run's summary is.
function folded(text, className, most = 12) {
  const lines = text.replace(/\n$/, "").split("\n");
  const half = most / 2;
  const width = half * 160;
  if (lines.length <= most + 5 && text.length <= 3 * width) return element("div", className, element("pre", "", lines.join("\n")));
  const label = text.includes(" characters left out of this page]") ? "Show more"
    : lines.length > most + 5 ? `Show all ${lines.length.toLocaleString("en")} lines` : "Show it all";
  const box = element("div", className, element("pre", "", lines.slice(0, half).join("\n").slice(0, width)));
  const unfold = () => {
    box.replaceChildren(element("pre", "", text));
    document.getElementById("attempt-body").focus({ preventScroll: true });
  };
  box.append(button("more", unfold, `⋯ ${label}`), element("pre", "", lines.slice(-half).join("\n").slice(-width)));
  return box;
}

const SPEAKERS = {
  user: "Prompt", reply: "Model", failure: "Failed call", warning: "Warning", note: "Note",
  system: "System prompt", config: "Parameters and tools", reasoning: "Reasoning",
};

function callView(step) {
  const head = element("div", "call-head",
    element("span", "tool", step.name, step.thread && ` (${step.thread})`),
    folded(step.subject ?? "", ""),
    step.problem && element("span", "fail", step.problem),
    step.time && element("span", "dim", step.time));
  const others = (step.arguments ?? []).map(([name, text]) => element("div", "argument", element("div", "who", name), folded(text, "")));
  return element("div", "", head, others, step.text && folded(step.text, "printed"));
}

function stepView(step, paired) {
  const who = SPEAKERS[step.kind] + (step.thread ? ` (${step.thread})` : "");
  const view = step.kind === "call" ? callView(step)
    : ["system", "config", "reasoning", paired && "user"].includes(step.kind)
      ? element("details", "", element("summary", "who", who), element("pre", "", step.text))
      : element("div", "", element("div", "who", who), element("p", "prose", step.text));
  view.className = `step ${step.kind}${step.thread ? " side" : ""}`;
  return view;
}

function factsView(facts) {
  return element("dl", "facts", facts.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", value === "unknown" ? "dim" : "", value))));
}

function tags(names) {
  return (names ?? []).map((name) => element("span", "tag", name));
}

// A check's explanation puts names between backticks. An error's or a person's is another's text, and stays as it is.
function explanationView({ explanation, outcome, flags }) {
  if (outcome === "error" || flags.includes("overruled")) return element("p", "prose", explanation);
  return element("p", "prose", explanation.split(/`([^`\n]+)`/).map((part, index) => index % 2 ? element("code", "", part) : part));
}

function verdictView(attempt) {
  const [mark, kind] = attempt.glyph;
  return [
    element("div", "verdict", element("span", `cell ${kind}`, mark), element("strong", "", attempt.outcome),
      attempt.reason && element("code", "", attempt.reason), tags(attempt.flags), attempt.baseline && tags(["baseline, no model"])),
    attempt.explanation && explanationView(attempt),
    ...attempt.warnings.map((text) => element("p", "caveat", text)),
    ...attempt.history.map((entry) =>
      element("div", "history", element("p", "", entry.what), tags(entry.tags), entry.note && element("p", "prose dim", entry.note))),
    factsView(attempt.baseline ? attempt.facts.slice(0, 1) : attempt.facts),
    !attempt.baseline && factsView(attempt.tokens.map(([name, value]) => [name === "total" ? "total tokens" : name.replace("_", " "), value])),
    attempt.answer && element("div", "step answer", element("div", "who", "Answer"), element("p", "prose", attempt.answer)),
  ];
}

function diffView(patch) {
  const view = element("pre", "listing diff");
  let inHunk = false;
  for (const line of patch.replace(/\n$/, "").split("\n")) {
    if (line.startsWith("diff ")) {
      inHunk = false;
      view.append(element("span", "file", line.match(/^diff --git a\/(.*) b\/\1$/)?.[1] ?? line));
    } else if (line.startsWith("@@")) {
      inHunk = true;
      view.append(element("span", "hunk", line));
    } else if (inHunk || !/^(--- |\+\+\+ |index )/.test(line)) {
      view.append(element("span", { "+": "added", "-": "removed", " ": "" }[line[0]] ?? "hunk", line));
    }
  }
  return view;
}

const nothing = (text) => element("p", "dim", text);

const PARTS = {
  Verdict: verdictView,
  Conversation: ({ steps }, paired) => steps.length ? steps.map((step) => stepView(step, paired)) : [nothing("No transcript.")],
  Changes: (attempt) => [attempt.patch ? diffView(attempt.patch) : nothing("No changes are stored.")],
  "Verify log": (attempt) => [attempt.log ? folded(attempt.log, "listing log", 80) : nothing("No log is stored.")],
};

function attemptName(attempt) {
  return [attempt.runName, `rep${attempt.rep}`].filter(Boolean).join(", ");
}

// One section for each part, so that two attempts stay level with each other.
function attemptSections(attempts) {
  const sections = Object.entries(PARTS).map(([name, view], index) => {
    const panes = attempts.map((attempt) =>
      element("div", "pane", attempts.length > 1 && element("div", "pane-name", attemptName(attempt)), view(attempt, attempts.length > 1)));
    return element("section", "", index > 0 && element("h3", "", name), element("div", "panes", panes));
  });
  const command = element("code", "", `scorecard show ${attempts[0].id}`);
  return [...sections, element("p", "hint", "With the archive, ", command, " reads what this page leaves out.")];
}
