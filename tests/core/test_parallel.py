import threading

import pytest

from cospace_core.numerics.parallel import Stopped, parallel_map, stop_when, use_cores


def test_outcomes_keep_their_order_on_as_many_threads_as_allowed():
    together = threading.Barrier(3, timeout=10)

    def work(item):
        together.wait()
        return item, threading.get_ident()

    with use_cores(lambda: 3):
        items, threads = zip(*parallel_map(work, range(30)), strict=True)
    assert (items, len(set(threads))) == (tuple(range(30)), 3)


def test_work_that_is_already_spread_is_not_spread_again():
    def threads_used(_):
        return set(parallel_map(lambda _: threading.get_ident(), range(50)))

    with use_cores(lambda: 2):
        assert all(len(used) == 1 for used in parallel_map(threads_used, range(4)))


@pytest.mark.parametrize("failing", [0, 1])
def test_a_failure_on_any_thread_reaches_the_caller(failing):
    together = threading.Barrier(2, timeout=10)

    def work(item):
        together.wait()
        return 1 / (item - failing)

    with use_cores(lambda: 2), pytest.raises(ZeroDivisionError):
        parallel_map(work, range(2))


@pytest.mark.parametrize("cores", [1, 2])
def test_work_that_nobody_waits_for_stops(cores):
    gone, started = threading.Event(), []

    def work(item):
        started.append(item)
        gone.set()

    with use_cores(lambda: cores), stop_when(gone), pytest.raises(Stopped):
        parallel_map(work, range(100))
    assert len(started) <= cores
