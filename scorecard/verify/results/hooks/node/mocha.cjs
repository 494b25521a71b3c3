// Mocha, through the events of its Runner.
'use strict';
const EventEmitter = require('events');
const { beginReport, guarded } = require('./events.cjs');

function isRunner(emitter) {
  return /Runner\d*$/.test(emitter.constructor.name) && typeof emitter.runSuite === 'function';
}

// Before version 4 there is no `titlePath`.
function titlesOf(node) {
  if (node.titlePath) return node.titlePath();
  if (!node.parent) return [];
  return [...titlesOf(node.parent), node.title];
}

function follow(runner) {
  const report = beginReport('mocha');
  if (!report) return;
  const record = (status) => guarded((test, error) => {
    const file = test.file || (test.parent && test.parent.file);
    report.result(file, titlesOf(test), status, error, test.type === 'hook' ? 'load' : 'test');
  });
  runner.on('pass', record('passed'));
  runner.on('fail', record('failed'));
  runner.on('pending', record('skipped'));
  runner.prependOnceListener('end', guarded(report.end));
}

function listenTo(emitter) {
  if (isRunner(emitter) && !process.env.MOCHA_WORKER_ID) emitter.once('start', guarded(() => follow(emitter)));
}

// Before version 8.2 a Runner never calls the emitter's constructor, so its class is noticed as it gains its methods.
// A later Runner is then heard twice, but only the first hearing can begin a report.
Object.defineProperty(EventEmitter.prototype, 'runSuite', {
  configurable: true,
  set(value) {
    Object.defineProperty(this, 'runSuite', { value, configurable: true, enumerable: true, writable: true });
    const { emit } = this;
    this.emit = function (name) {
      if (name === 'start') listenTo(this);
      return emit.apply(this, arguments);
    };
  },
});

module.exports = listenTo;
