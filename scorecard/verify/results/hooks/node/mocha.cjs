// Mocha, through the events of its Runner.
'use strict';
const { beginReport, guarded } = require('./events.cjs');

function isRunner(emitter) {
  return /Runner\d*$/.test(emitter.constructor.name) && typeof emitter.runSuite === 'function';
}

function follow(runner) {
  const report = beginReport('mocha');
  if (!report) return;
  const record = (status) => guarded((test, error) => {
    const file = test.file || (test.parent && test.parent.file);
    report.result(file, test.titlePath(), status, error, test.type === 'hook' ? 'load' : 'test');
  });
  runner.on('pass', record('passed'));
  runner.on('fail', record('failed'));
  runner.on('pending', record('skipped'));
  runner.prependOnceListener('end', guarded(report.end));
}

module.exports = function listenTo(emitter) {
  if (isRunner(emitter) && !process.env.MOCHA_WORKER_ID) emitter.once('start', guarded(() => follow(emitter)));
};
