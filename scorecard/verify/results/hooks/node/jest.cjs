// Jest. Whatever its reporters, a run goes through `runCLI`, and each file's results go through `addResult`.
'use strict';
const Module = require('module');
const { beginReport, guarded } = require('./events.cjs');

let report = null;

function statusOf(test, message) {
  if (test.status === 'failed') return message.includes('Failing test passed even though') ? 'xpassed' : 'failed';
  return test.status === 'passed' && !test.failing ? 'passed' : 'skipped';
}

const recordFile = guarded((file) => {
  if (file.testExecError) {
    report.result(file.testFilePath, [], 'failed', file.testExecError.message || file.failureMessage, 'load');
  }
  for (const test of file.testResults) {
    const message = (test.failureMessages || []).join('\n').split(/\n +at /)[0];
    report.result(file.testFilePath, [...test.ancestorTitles, test.title], statusOf(test, message), message);
  }
});

const replacements = new Map();
replacements.set('@jest/core', (real) => ({
  async runCLI(...details) {
    const begun = beginReport('jest');
    if (!begun) return real.runCLI(...details);
    report = begun;
    try {
      return await real.runCLI(...details);
    } finally {
      report = null;
      begun.end();
    }
  },
}));
replacements.set('@jest/test-result', (real) => ({
  addResult(total, file) {
    if (report) recordFile(file);
    return real.addResult(total, file);
  },
}));

const load = Module._load;
Module._load = function (request, parent) {
  const real = load.apply(this, arguments);
  const asker = (parent && parent.filename) || '';
  if (!replacements.has(request) || !/[/@]jest(-cli|\/core)?\/build\//.test(asker)) return real;
  return { __esModule: true, ...real, ...replacements.get(request)(real) };
};
