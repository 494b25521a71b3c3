// Loaded first by every Node in the check. Each runner's hook listens from inside the process, and adds no option:
// an option for one more reporter would take the place of those that the project has configured.
'use strict';

if (process.env.SCORECARD_REPORTS) {
  const EventEmitter = require('events');
  const listeners = [require('./node-test.cjs'), require('./mocha.cjs')];
  require('./jest.cjs');
  require('./vitest.cjs');

  // Node's runner and Mocha tell their results through an emitter, which is seen here as it is made.
  const init = EventEmitter.init;
  EventEmitter.init = function () {
    const made = init.apply(this, arguments);
    if (this.constructor) for (const listenTo of listeners) listenTo(this);
    return made;
  };

  // The shim took itself off the PATH, but a package's script may still set NODE_OPTIONS anew.
  const shims = `${process.env.SCORECARD_HOOKS}/bin/node`;
  if (process.env.PATH && !process.env.PATH.includes(shims)) process.env.PATH = `${shims}:${process.env.PATH}`;
}
