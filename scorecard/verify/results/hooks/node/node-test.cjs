// Node's own runner. `node --test` starts a process for each file, and each of those reports for itself.
'use strict';
const { beginReport, guarded, inTask } = require('./events.cjs');

const flags = process.execArgv.join(' ');
const runsOneFile = Boolean(process.env.NODE_TEST_CONTEXT);
const onlyStartsFiles = !runsOneFile && process.execArgv.includes('--test') && !/test-isolation[= ]none/.test(flags);
const entry = process.argv[1];
let report = null;

function record(event, titles, failed) {
  const { error, type } = event.details || {};
  const file = (!runsOneFile && event.file) || entry;
  const message = error && ((error.cause && error.cause.message) || error.message);
  const standsForFile = event.nesting === 0 && inTask(event.name) === inTask(file);
  if (standsForFile) {
    if (failed) report.result(file, [], 'failed', message, 'load');
  } else if (type === 'suite') {
    if (failed && error.failureType !== 'subtestsFailed') report.result(file, titles, 'failed', message, 'load');
  } else if (isSet(event.skip) || isSet(event.todo)) {
    report.result(file, titles, 'skipped');
  } else {
    report.result(file, titles, failed ? 'failed' : 'passed', message);
  }
}

function isSet(mark) {
  return mark !== undefined && mark !== false;
}

function listenTo(stream) {
  if (stream.constructor.name !== 'TestsStream' || onlyStartsFiles) return;
  const begun = beginReport('node');
  if (!begun) return;
  report = begun;
  const titles = [];
  const titlesOf = (event) => [...titles.slice(0, event.nesting), event.name];
  stream.on('test:start', guarded((event) => (titles[event.nesting] = event.name)));
  stream.on('test:pass', guarded((event) => record(event, titlesOf(event), false)));
  stream.on('test:fail', guarded((event) => record(event, titlesOf(event), true)));
  stream.on('test:plan', guarded((event) => event.nesting === 0 && report.end()));
}

// A file that throws before its first test.
if (runsOneFile) {
  process.on('uncaughtExceptionMonitor', guarded((error) => {
    const own = !report && beginReport('node');
    if (!own) return;
    own.result(entry, [], 'failed', error, 'load');
    own.end();
  }));
}

module.exports = listenTo;
