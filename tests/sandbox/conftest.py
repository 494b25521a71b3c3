import pytest
from sandbox_kit import open_place


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCORECARD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def opened():
    """Backends and sandboxes that a module's tests share, as starting them takes longer than most tests."""
    things = {}
    yield things
    for thing in reversed(things.values()):
        thing.close()


@pytest.fixture
def place(request, opened):
    if request.param not in opened:
        opened[request.param] = open_place(request.param)
    return opened[request.param]


@pytest.fixture
def box(place, opened):
    """A sandbox that earlier tests used, with no process left and an empty folder."""
    if place not in opened:
        opened[place] = place.start().thing
    yield opened[place]
    shared = opened.pop(place)
    shared.end_processes()
    assert shared.exec("rm -rf ./* ./.[!.]*", timeout=60).exit_code == 0
    opened[place] = shared
