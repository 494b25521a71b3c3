// Vitest. It is made of ES modules, which cannot be patched, and `--reporter` would drop the project's reporters.
// So ours joins the list at the moment when Vitest's `createReporters` waits for that list with Promise.all.
'use strict';
const { beginReport, guarded } = require('./events.cjs');

function messageOf(errors) {
  return (errors || []).map((error) => `${error.name || 'Error'}: ${error.message}`).join('\n');
}

function statusOf(test, state, message) {
  if (state === 'fail') return test.fails && message.includes('Expect test to fail') ? 'xpassed' : 'failed';
  return state === 'pass' && !test.fails ? 'passed' : 'skipped';
}

function record(report, file, task, titles) {
  const { state, errors } = task.result || {};
  const message = messageOf(errors);
  if (!task.tasks) {
    report.result(file, titles, statusOf(task, state, message), message);
    return;
  }
  if (message) report.result(file, titles, 'failed', message, 'load');
  for (const inner of task.tasks) record(report, file, inner, [...titles, inner.name]);
}

function makeReporter() {
  let vitest;
  let report;
  const finish = guarded((_, strayErrors) => {
    if (!report) return;
    for (const file of vitest.state.getFiles()) record(report, file.filepath, file, []);
    const stray = messageOf(strayErrors);
    if (stray) report.result(null, ['Unhandled errors'], 'failed', stray, 'load');
    report.end();
    report = null;
  });
  const onInit = guarded((started) => {
    vitest = started;
    report = beginReport('vitest');
  });
  return { onInit, onFinished: finish, onTestRunEnd: finish }; // the name changed in version 3
}

if (/vitest/.test(process.argv[1] || '')) {
  const all = Promise.all;
  Promise.all = function (promises) {
    if (!String(new Error().stack).includes('at createReporters ')) return all.call(this, promises);
    Promise.all = all;
    return all.call(this, [...promises, makeReporter()]);
  };
}
