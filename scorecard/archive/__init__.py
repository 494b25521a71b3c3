"""The only reader and writer of results/."""

from scorecard.archive.outcome import deciding_grade
from scorecard.archive.reader import Archive, Work
from scorecard.archive.writer import AttemptWriter, add_verdict, create_run, hold_run, save_run

__all__ = ["Archive", "AttemptWriter", "Work", "add_verdict", "create_run", "deciding_grade", "hold_run", "save_run"]
