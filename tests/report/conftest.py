import pytest

from scorecard.archive import Archive


@pytest.fixture
def archive(space):
    """The archive that commands find in the current folder."""
    return Archive(space.folder / "results")
