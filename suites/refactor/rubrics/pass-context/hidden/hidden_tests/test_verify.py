import ast
import contextlib
import importlib
import inspect
import io
import shlex
import sys
import tempfile
import unittest
from pathlib import Path

from hidden_tests.syntax import TREES, import_tricks, imports, nodes, within

COMMANDS = "add_tool history hold join lend overdue pay renew roster shelf statement take_back".split()
AMBIENT = ("builtins", "contextvars", "threading")


def defined(module, kind):
    return {node.name: node for node in TREES[module].body if isinstance(node, kind)} if module in TREES else {}


def root_name(node):
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return getattr(node, "id", None)


def shared_names(module):
    """The names that a module imports, defines or assigns at its top level."""
    names = {local for importer, _, _, local in imports() if importer == module}
    names.update(defined(module, (ast.ClassDef, ast.FunctionDef)))
    for statement in TREES[module].body:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)):
            names.update(name for name, _ in bindings(statement))
    return names


def bindings(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            yield node.arg, node
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node


class Interrupted(io.StringIO):
    """An output that runs `action` when it is first written to."""

    action = None

    def write(self, text):
        action, self.action = self.action, None
        if action:
            action()
        return super().write(text)


class Structure(unittest.TestCase):
    def test_the_old_module_is_gone(self):
        self.assertEqual([module for module in TREES if "state" in module.split(".")], [])

    def test_commands_are_given_the_context(self):
        self.assertIn("Context", defined("toolshed.context", ast.ClassDef))
        for command in COMMANDS:
            run = defined(f"toolshed.commands.{command}", ast.FunctionDef)["run"]
            self.assertEqual([argument.arg for argument in run.args.args], ["context", "args"], command)

    def test_nothing_takes_the_place_of_the_globals(self):
        shims = import_tricks() + [f"{module} uses global" for module, _ in nodes(ast.Global)]
        shims += [f"{importer} imports {module}" for importer, module, _, _ in imports() if within(module, *AMBIENT)]
        for module, function in nodes(ast.FunctionDef):
            shared = shared_names(module) - {name for name, _ in bindings(function)}
            for node in ast.walk(function):
                stored = isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store)
                if stored and root_name(node) in shared:
                    shims.append(f"{module}.{function.name} writes to the shared {root_name(node)}")
        self.assertEqual(shims, [])

    def test_core_does_not_import_the_layers_above(self):
        above = ("toolshed.context", "toolshed.commands", "toolshed.cli")
        upward = [
            f"{importer} imports {module}"
            for importer, module, _, _ in imports()
            if within(importer, "toolshed.core") and within(module, *above)
        ]
        self.assertEqual(upward, [])

    def test_overlapping_calls_keep_apart(self):
        from toolshed.cli import main

        with tempfile.TemporaryDirectory() as folder:

            def call(file, today, *argv, out=None):
                out = out or io.StringIO()
                self.assertEqual(main(["--file", f"{folder}/{file}", "--today", today, *argv], out), 0)
                return out.getvalue()

            call("north.json", "2025-03-04", "join", "Scouts")
            call("north.json", "2025-03-04", "add-tool", "Drill", "1")
            undisturbed = call("north.json", "2025-03-04", "history")
            saved = Path(folder, "north.json").read_bytes()
            out = Interrupted()
            out.action = lambda: call("south.json", "2031-01-07", "join", "Choir")
            self.assertEqual(call("north.json", "2025-03-04", "history", out=out), undisturbed)
            self.assertEqual(Path(folder, "north.json").read_bytes(), saved)


def shared_state():
    """What the package's modules and classes hold, and where `print` writes."""
    state = {"sys.stdout": repr(sys.stdout)}
    pending = [(name, vars(module)) for name, module in sys.modules.items() if name in TREES]
    for owner, members in pending:
        for name, value in members.items():
            if name.startswith("__") or inspect.ismodule(value):
                continue
            state[f"{owner}.{name}"] = repr(value)
            home = getattr(value, "__module__", None) if inspect.isclass(value) else type(value).__module__
            if owner in TREES and home in TREES and hasattr(value, "__dict__"):
                pending.append((f"{owner}.{name}", vars(value)))
    return state


class WhileRunning(unittest.TestCase):
    """Watches the recorded session from inside, for what a syntax tree cannot show."""

    @classmethod
    def setUpClass(cls):
        for module in TREES.keys() - {"toolshed.__main__"}:
            importlib.import_module(module)
        recorded = Path(__file__).with_name("session.txt").read_text(encoding="utf-8")
        cls.contexts, cls.in_core, cls.written = [], set(), set()
        cls.before = shared_state()
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
            cls.watch(["--file", f"{folder}/new.json", "join", "Newcomers"])
            for line in recorded.splitlines():
                if line.startswith("$ "):
                    cls.watch(["--file", f"{folder}/shed.json", *shlex.split(line[2:])])

    @classmethod
    def watch(cls, argv):
        def on_call(frame, event, _):
            module, function = frame.f_globals.get("__name__", ""), frame.f_code.co_name
            if event == "call" and within(module, "toolshed.commands") and function == "run":
                cls.contexts.append(frame.f_locals.get("context"))
            elif event == "call" and within(module, "toolshed.core"):
                if any(type(value).__name__ == "Context" for value in frame.f_locals.values()):
                    cls.in_core.add(f"{module}.{function}")

        def look():
            cls.written.update(name for name, value in shared_state().items() - cls.before.items())

        out = Interrupted()
        out.action = look
        sys.setprofile(on_call)
        try:
            with contextlib.suppress(SystemExit):
                sys.modules["toolshed.cli"].main(argv, out)
        finally:
            sys.setprofile(None)
        look()

    def test_each_call_has_a_context_of_its_own(self):
        self.assertEqual({type(context).__name__ for context in self.contexts}, {"Context"})
        self.assertEqual(len(set(map(id, self.contexts))), len(self.contexts))

    def test_core_is_not_given_the_context(self):
        self.assertEqual(self.in_core, set())

    def test_nothing_shared_is_written_to(self):
        self.assertEqual(self.written, set())
