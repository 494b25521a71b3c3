import pytest

from scorecard.util.parallel import in_parallel


def test_a_stop_iteration_in_a_worker_is_an_error_and_not_the_end_of_the_work():
    with pytest.raises(RuntimeError) as raised:
        list(in_parallel(lambda item: next(iter(item)), ["a", "", "c"], 1))
    assert isinstance(raised.value.__cause__, StopIteration)
