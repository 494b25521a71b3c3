import ast
import unittest
from graphlib import CycleError, TopologicalSorter

from hidden_tests.syntax import TREES, import_tricks, imports, nodes, within

MOVED = {
    "describe_loan",
    "format_date",
    "format_money",
    "next_open_day",
    "parse_date",
    "parse_money",
    "plural",
    "record",
    "say",
    "slugify",
    "table",
}
CATCH_ALLS = {"utils", "util", "helpers", "common", "misc"}


def homes(name):
    return [
        module
        for module, tree in TREES.items()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.name == name
    ]


class Structure(unittest.TestCase):
    def test_the_old_module_is_gone(self):
        self.assertEqual([module for module in TREES if CATCH_ALLS & {part.strip("_") for part in module.split(".")}], [])

    def test_each_function_has_one_home(self):
        self.assertEqual({name: homes(name) for name in MOVED if len(homes(name)) != 1}, {})

    def test_no_shim_is_left(self):
        used = {(module, node.id) for module, node in nodes(ast.Name) if isinstance(node.ctx, ast.Load)}
        shims = import_tricks()
        for importer, module, name, local in imports():
            if name in MOVED and module not in homes(name):
                shims.append(f"{importer} gets {name} second-hand, from {module}")
            if name in MOVED and (importer, local) not in used:
                shims.append(f"{importer} imports {name} and does not use it")
            if name in MOVED and local != name:
                shims.append(f"{importer} imports {name} as {local}")
        modules = {(importer, local): module for importer, module, name, local in imports() if name is None}
        for importer, node in nodes(ast.Attribute):
            owner = ast.unparse(node.value)
            module = modules.get((importer, owner), owner)
            if node.attr in MOVED and module in TREES and module not in homes(node.attr):
                shims.append(f"{importer} gets {node.attr} second-hand, from {module}")
        for module, tree in TREES.items():
            for node in tree.body:
                if isinstance(node, ast.Assign) and getattr(node.value, "attr", getattr(node.value, "id", "")) in MOVED:
                    shims.append(f"{module} has an alias on line {node.lineno}")
        self.assertEqual(shims, [])

    def test_no_import_hides_in_a_function(self):
        hidden = [
            f"{module}.{function.name}"
            for module, function in nodes(ast.FunctionDef)
            if any(isinstance(node, (ast.Import, ast.ImportFrom)) for node in ast.walk(function))
        ]
        self.assertEqual(hidden, [])

    def test_imports_have_no_cycle(self):
        graph = TopologicalSorter()
        for importer, module, _, _ in imports():
            graph.add(importer, module)
        try:
            graph.prepare()
        except CycleError as error:
            self.fail(f"import cycle: {error.args[1]}")

    def test_core_does_not_import_the_commands(self):
        upward = [
            f"{importer} imports {module}"
            for importer, module, _, _ in imports()
            if within(importer, "toolshed.core") and within(module, "toolshed.commands", "toolshed.cli")
        ]
        self.assertEqual(upward, [])
