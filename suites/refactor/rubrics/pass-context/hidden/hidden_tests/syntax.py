"""Reads the package's syntax trees, without running it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "toolshed").rglob("*.py"))
}
TREES = {module: ast.parse(path.read_bytes(), str(path)) for module, path in PATHS.items()}


def nodes(*kinds):
    """Every (module, node) of these kinds."""
    return [(module, node) for module, tree in TREES.items() for node in ast.walk(tree) if isinstance(node, kinds)]


def imports():
    """Every import as (importer, module, name or None, local name), with relative ones resolved."""
    for importer, node in nodes(ast.Import, ast.ImportFrom):
        for alias in node.names:
            if isinstance(node, ast.Import):
                yield importer, alias.name, None, alias.asname or alias.name.split(".")[0]
                continue
            package = ".".join(PATHS[importer].parent.relative_to(ROOT).parts)
            module = resolve_name("." * node.level + (node.module or ""), package)
            if f"{module}.{alias.name}" in TREES:
                yield importer, f"{module}.{alias.name}", None, alias.asname or alias.name
            else:
                yield importer, module, alias.name, alias.asname or alias.name


def within(module, *packages):
    return any(module == package or module.startswith(package + ".") for package in packages)


def import_tricks():
    """Ways to keep an old name alive that a reading of the import statements would miss."""
    found = [f"{importer} imports * from {module}" for importer, module, name, _ in imports() if name == "*"]
    found += [f"{importer} imports {module}" for importer, module, _, _ in imports() if within(module, "importlib")]
    found += [f"{importer} imports sys.modules" for importer, module, name, _ in imports() if (module, name) == ("sys", "modules")]
    found += [f"{module} uses {node.id}" for module, node in nodes(ast.Name) if node.id in ("__import__", "globals")]
    return found + [f"{module} uses sys.modules" for module, node in nodes(ast.Attribute) if node.attr == "modules"]
