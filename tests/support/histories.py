"""Git repositories with made-up histories."""

from support.suite_files import git, write


def unit_tests(*claims, head=""):
    """A file of tests, each given as `name: expression`."""
    text = f"import os, random, time, unittest\nimport calc\n{head}\n\nclass Calc(unittest.TestCase):\n"
    for claim in claims:
        name, _, expression = claim.partition(": ")
        text += f"    def test_{name}(self):\n        assert {expression}\n\n"
    return text


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        git(folder, "init", "-q", "-b", "main")
        self.calc = "ZERO = 0\n"
        files = {"calc.py": self.calc, "tests/__init__.py": "", "tests/test_old.py": unit_tests("zero: not calc.ZERO")}
        self.commit("Start", files)

    def git(self, *words):
        return git(self.folder, *words)

    def commit(self, message, files):
        write(self.folder, files)
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def job(self, name, *more):
        """A commit that changes files of its own: one of tests, and one or more of source."""
        files = {f"{each}.py": f"NAME = '{each}'\n" for each in (name, *more)}
        return self.commit(f"Add {name}", files | {f"tests/test_{name}.py": f"import {name}\n"})

    def grow(self, message, code, name, *claims, head="", files=None):
        """A commit that adds to calc.py, with a file of tests."""
        self.calc += f"{code}\n"
        tests = {f"tests/test_{name}.py": unit_tests(*claims, head=head)}
        return self.commit(message, {"calc.py": self.calc} | tests | (files or {}))

    def merge(self, branch, message):
        self.git("checkout", "-q", "main")
        self.git("merge", "-q", "--no-ff", "-m", message, branch)
        return self.git("rev-parse", "HEAD")
