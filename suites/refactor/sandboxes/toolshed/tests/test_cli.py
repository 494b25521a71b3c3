import io
import tempfile
import unittest

from toolshed.cli import main


class CliTest(unittest.TestCase):
    def shed(self, today, *argv):
        out = io.StringIO()
        self.assertEqual(main(["--file", f"{self.folder.name}/shed.json", "--today", today, *argv], out), 0)
        return out.getvalue()

    def setUp(self):
        self.folder = tempfile.TemporaryDirectory()
        self.addCleanup(self.folder.cleanup)
        self.shed("2025-03-04", "join", "Garden Club")
        self.shed("2025-03-04", "add-tool", "Drill", "1.50")

    def test_a_loan_lasts_a_week(self):
        self.assertEqual(self.shed("2025-03-04", "lend", "drill", "garden-club"), "Lent: Drill, due 11 Mar.\n")

    def test_a_late_return_is_charged(self):
        self.shed("2025-03-04", "lend", "drill", "garden-club")
        self.assertEqual(self.shed("2025-03-13", "return", "drill"), "Returned late: $3.00 charged.\n")
