// A grader's progress: kept in the browser as it is made, and saved as the file that `scorecard import` takes.

const queue = JSON.parse(byId("data").textContent);
const STORAGE_KEY = `scorecard-grades-${queue.queue}`;

// By answer id: `grades` are finished, and `drafts` are being scored. `at` is the open answer's id, or null at the end.
const progress = { by: queue.by, at: queue.answers[0].id, theme: "", grades: {}, drafts: {}, ...storedProgress() };

// A browser may refuse storage to a local file. The history entry still lasts through a reload.
function storedProgress() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? history.state;
  } catch {
    return history.state;
  }
}

function keepProgress() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(progress));
  } catch {
    history.replaceState(progress, "");
  }
}

function saveGrades() {
  const graded = queue.answers.filter((answer) => progress.grades[answer.id]);
  const grades = graded.map(({ id, task }) => ({ id, rubric: queue.tasks[task].digest, ...progress.grades[id] }));
  const file = { kind: queue.kind, schema: queue.schema, by: progress.by.trim(), grades };
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1) + "\n"], { type: "application/json" }));
  link.download = `grades-${file.by.replace(/[^\p{L}\p{N}]+/gu, "-") || queue.queue}.json`;
  link.click();
  return link.download;
}
