// Writes the events that readers/events.py reads. Tests may replace what is in `fs`, so its parts are kept here.
'use strict';
const { appendFileSync, openSync, realpathSync } = require('fs');
const { relative, resolve } = require('path');
const { stringify } = JSON;
const { env } = process;
const startedIn = process.cwd();
const taskFolder = realpathSync(env.SCORECARD_TASK_FOLDER || '/');
const ownOption = `--require "${env.SCORECARD_HOOKS}/node/start.cjs"`;

// A mistake in a hook costs the report, and never the tests.
function guarded(listener) {
  return (...details) => {
    try {
      listener(...details);
    } catch (error) {
      // The result is missing.
    }
  };
}

function inTask(file) {
  return relative(taskFolder, resolve(startedIn, file.replace(/^file:\/\//, '')));
}

// Begins the report of one call of a runner, or gives null when another runner has started this one.
function beginReport(runner) {
  const { SCORECARD_REPORTS: folder, NODE_OPTIONS: options } = env;
  if (!folder) return null;
  delete env.SCORECARD_REPORTS;
  if (options) env.NODE_OPTIONS = options.replace(ownOption, '').trim();

  const call = `${process.pid}-${process.hrtime().join('-')}`;
  let descriptor;
  const write = guarded((fields) => {
    descriptor = descriptor || openSync(`${folder}/node`, 'a');
    appendFileSync(descriptor, `${stringify({ call, ...fields })}\n`);
  });
  write({ runner });
  return {
    // With no titles, the result is that of the file itself.
    result(file, titles, status, message, kind) {
      const path = file ? inTask(file) : null;
      const id = [path, ...titles].filter(Boolean).join(' > ');
      write({ id, status, message: String(message || '').slice(0, 4000), file: path, kind });
    },
    end() {
      write({ end: '' });
      env.SCORECARD_REPORTS = folder;
      if (options) env.NODE_OPTIONS = options;
    },
  };
}

module.exports = { beginReport, guarded, inTask };
