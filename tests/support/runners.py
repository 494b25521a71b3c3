"""Small projects in real sandboxes, for the tests of results by test id."""

from textwrap import dedent

from scorecard.files.tar import tar_of
from scorecard.protocols import SandboxSpec
from scorecard.verify.results import run_check


class Project:
    def __init__(self, backend, files, env, image=None):
        self.sandbox = backend.start(SandboxSpec(image=image, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env}))
        if files:
            self.sandbox.put(tar_of({path: dedent(text).encode() for path, text in files.items()}), ".")

    def check(self, command, timeout=240, **options):
        return run_check(self.sandbox, command, timeout=timeout, **options)

    def plain(self, command):
        """The command's output when nothing asks for a report."""
        return self.sandbox.exec(command, timeout=240, strict=True)


def statuses(results):
    assert results.source == "report" and not results.problem, (results.problem, results.output.text())
    return {name: result.status for name, result in results.tests.items()}


def kinds(results):
    """The ids that are not plain tests."""
    return {name: result.kind for name, result in results.tests.items() if result.kind != "test"}
