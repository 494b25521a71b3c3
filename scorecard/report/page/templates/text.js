"use strict";

// How both pages show text, conversations and patches.

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Everything from the archive goes in as a text node, never as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat(2)) if (child) made.append(child);
  return made;
}

function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", action);
  return made;
}

const nothing = (text) => element("p", "dim", text);

function otherTheme() {
  const chosen = document.documentElement.dataset.theme;
  const dark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  return dark ? "light" : "dark";
}

// A long text shows its head and its tail, where a test run's summary is.
function folded(text, className, most = 12) {
  const lines = text.replace(/\n$/, "").split("\n");
  const half = most / 2;
  const width = half * 160;
  const manyLines = lines.length > most + 5;
  if (!manyLines && text.length <= 3 * width) return element("div", className, element("pre", "", lines.join("\n")));
  let label = manyLines ? `Show all ${lines.length.toLocaleString("en")} lines` : "Show it all";
  if (text.includes(" characters left out of this page]")) label = "Show more";
  const box = element("div", className, element("pre", "", lines.slice(0, half).join("\n").slice(0, width)));
  const unfold = () => {
    box.replaceChildren(element("pre", "", text));
    box.closest("[tabindex]").focus({ preventScroll: true });
  };
  box.append(button("more", unfold, `⋯ ${label}`), element("pre", "", lines.slice(-half).join("\n").slice(-width)));
  return box;
}

// Markdown with every character kept. Code is in a fixed-width font, and headings are bold.
function proseView(text) {
  const parts = text.split(/^( {0,8}(?:```[^]*?(?:\n *```+ *$|$(?![^]))|~~~[^]*?(?:\n *~~~+ *$|$(?![^]))))/m);
  const blocks = parts.map((part, index) => {
    if (index % 2) return element("pre", "fenced", part);
    const words = part.replace(/^\n|\n$/g, "");
    return words && element("p", "prose", words.split(/(^#{1,6} .*|`[^`\n]{1,300}`)/m).map(inlineView));
  });
  return element("div", "blocks", blocks);
}

function inlineView(piece, index) {
  if (index % 2 === 0) return piece;
  return piece.startsWith("#") ? element("strong", "heading", piece) : element("code", "plain", piece);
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

function stepView(step, foldsPrompt = false) {
  const who = SPEAKERS[step.kind] + (step.thread ? ` (${step.thread})` : "");
  let view;
  if (step.kind === "call") {
    view = callView(step);
  } else if (["system", "config", "reasoning"].includes(step.kind) || (foldsPrompt && step.kind === "user")) {
    view = element("details", "", element("summary", "who", who), element("pre", "", step.text));
  } else {
    view = element("div", "", element("div", "who", who), proseView(step.text));
  }
  view.className = `step ${step.kind}${step.thread ? " side" : ""}`;
  return view;
}

const LINE_KINDS = { "+": "added", "-": "removed", " ": "" };
const OPEN_PATCH_LINES = 200;

function diffLines(text) {
  return element("pre", "", text.split("\n").map((line) => element("span", LINE_KINDS[line[0]] ?? "hunk", line)));
}

// A list of files, each of which folds. Files are open while they fit, and the rest are laid out when first opened.
function patchView(files) {
  let room = OPEN_PATCH_LINES;
  const parts = files.map((file) => {
    const name = element("summary", "file", element("span", "", file.name || "(before the first file)"), element("span", "dim", file.summary));
    const part = element("details", "", name);
    const fill = () => part.children.length === 1 && file.text && part.append(diffLines(file.text));
    const length = file.text.split("\n").length;
    if (length <= room || files.length === 1) {
      room -= length;
      part.open = true;
      fill();
    }
    part.addEventListener("toggle", fill);
    return part;
  });
  if (files.length === 1) return element("div", "listing diff", parts);
  const reveal = (part) => {
    part.open = true;
    part.scrollIntoView();
  };
  const links = files.map((file, index) => button("", () => reveal(parts[index]), file.name));
  const toggle = button("fold-all", () => togglePatch(view), "Unfold or fold all");
  const view = element("div", "listing diff", element("div", "file-list", element("strong", "", `${files.length} files`), toggle, element("div", "", links)), parts);
  return view;
}

function togglePatch(root) {
  const parts = all(".diff > details", root);
  const unfolds = parts.some((part) => !part.open);
  for (const part of parts) part.open = unfolds;
}
