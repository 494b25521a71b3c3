"""The small working task that `new` writes for the user to replace."""

from scorecard.authoring.suite_text import NewTask
from scorecard.files import tree
from scorecard.protocols import Store

_CODE = "def mean(numbers):\n{}    return sum(numbers) / len(numbers)\n"
_TEST = """\
import unittest

from average import mean


class Mean(unittest.TestCase):
    def test_{}(self):
        {}
"""
_UNITTEST = "python3 -I -B -m unittest discover -s hidden_tests -t . -p test_{}.py"


def example_task(name: str, area: str | None, store: Store) -> NewTask:
    """Make a task with hidden tests, a guard, a solution and a wrong answer."""
    hidden = f"rubrics/{name}/hidden/hidden_tests"
    texts = {
        f"sandboxes/{name}/average.py": _CODE.format(""),
        f"{hidden}/__init__.py": "",
        f"{hidden}/test_verify.py": _TEST.format("no_numbers_have_no_mean", "self.assertIsNone(mean([]))"),
        f"{hidden}/test_guard.py": _TEST.format("zeros_have_a_mean", "self.assertEqual(mean([0, 0]), 0)")
        + "\n    def test_the_mean_of_three(self):\n        self.assertEqual(mean([1, 2, 6]), 3)\n",
        f"rubrics/{name}/solution/average.py": _CODE.format("    if not numbers:\n        return None\n"),
        f"rubrics/{name}/wrong/drops-zeros/average.py": _CODE.format("    if not any(numbers):\n        return None\n"),
    }
    keys = {
        "area": area or "bugfix",
        "sandbox": f"sandboxes/{name}",
        "prompt": "`mean` in average.py crashes on an empty list. Make it return None, and change nothing else.\n",
        "verify": _UNITTEST.format("verify"),
        "guard": _UNITTEST.format("guard"),
    }
    comments = {
        "sandbox": "The folder that the agent starts in. Put your own code there.",
        "prompt": "All that the agent is told. Say everything that the hidden tests require.",
        "verify": f"Passes when the job is done. rubrics/{name}/hidden is laid over the folder first.",
        "guard": "What worked before and must still work.",
    }
    return NewTask(name, keys, {path: tree.file_entry(text.encode(), store) for path, text in texts.items()}, comments)
