# Two refactorings of one standard-library Python program: scorecard run --suite builtin:refactor --model NAME
# The guard holds behaviour, verify reads the syntax tree, and rubrics/<id>/rubric.md judges taste.
defaults:
  area: refactor
  visibility: public
  sandbox: ./sandboxes/toolshed
  timeout: 30m
  max_steps: 100
  # -I keeps a unittest.py or sitecustomize.py in the task's folder from replacing the real one.
  verify: python3 -I -B -m unittest discover -s hidden_tests -t . -p test_verify.py
  guard: python3 -I -B -m unittest discover -s hidden_tests -t . -p test_guard.py

tasks:
  - id: split-utils
    title: Split a catch-all module
    rubric: ./rubrics/split-utils/rubric.md
    prompt: |
      toolshed/utils.py has become a dumping ground. Move its functions to modules, new or existing, that each have one
      subject, and delete it. When you are done, in the toolshed package:

      - each of its functions keeps its name, and is defined once, at the top level of a module;
      - no module or package is called utils, util, helpers, common or misc;
      - callers get each function from the module that defines it: no re-exports, aliases or unused imports of them,
        no `import *`, and no importlib or sys.modules;
      - no import is inside a function, and imports form no cycle;
      - toolshed/core imports nothing from toolshed/commands or toolshed/cli.py.

      Behaviour must not change: the output, the exit statuses, the JSON file and `toolshed.cli.main(argv, out)`.
      Change no more than the job needs. `python3 -m unittest` runs the tests, which cover only a little.

  - id: pass-context
    title: Replace global state with arguments
    rubric: ./rubrics/pass-context/rubric.md
    prompt: |
      The kiosk needs overlapping calls of `toolshed.cli.main(argv, out)`, each on its own file, and the globals in
      toolshed/state.py make that impossible. Delete that module and pass things explicitly. When you are done, in the
      toolshed package:

      - toolshed/context.py defines a class `Context`, and `main` makes one for each call;
      - every command module keeps its name and has `run(context, args)`;
      - functions in toolshed/core take just the values that they need, not the context. toolshed/core imports nothing
        from toolshed/context.py, toolshed/commands or toolshed/cli.py, not even for annotations;
      - nothing takes the place of the globals: no `global`, no module, class or top-level object that is written to
        at run time, no contextvars, threading or builtins, no `import *`, and no importlib or sys.modules.

      Behaviour must not change: the output, the exit statuses, the JSON file and the signature of `main`.
      Change no more than the job needs. `python3 -m unittest` runs the tests, which cover only a little.
