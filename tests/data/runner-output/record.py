"""Record what the test runner on PATH prints for the projects in projects.yml.

Usage: python record.py RUNNER FOLDER, such as `REPORTER=tap python record.py node node-20-tap`.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

HERE = Path(__file__).parent
INSTALL_FOLDER = re.compile(r"(?<![\w.])/[\w./-]*?(?=/(?:node_modules|lib/python|bin/python))")


def record(runner, folder):
    project = yaml.safe_load((HERE / "projects.yml").read_text(encoding="utf-8"))[runner]
    (HERE / folder).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as root:
        for name, text in project["files"].items():
            path = Path(root, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        for name, command in project["commands"].items():
            done = subprocess.run(
                ["sh", "-c", f"exec 2>&1; {command}"], cwd=root, capture_output=True, encoding="utf-8", check=False
            )
            output = INSTALL_FOLDER.sub("/work", done.stdout.replace(root, "/work"))
            output = re.sub(r"(\.\./)+[\w./-]*?node_modules", "node_modules", output)
            (HERE / folder / f"{name}.txt").write_text(output, encoding="utf-8")


if __name__ == "__main__":
    record(*sys.argv[1:])
