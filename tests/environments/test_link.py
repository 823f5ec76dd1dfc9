"""The measured speed, and what is decided by it. The clock is the tests' own."""

import threading
from concurrent.futures import CancelledError

import pytest

from harness.environments import link
from harness.environments.link import Link, TooCostlyError


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def measured_at(rate):
    clock = Clock()
    network = Link(clock)
    with network.request(None, threading.Event()), network.request(None, threading.Event()):
        clock.now += 100
        network.received(100 * rate)
    return network, clock


def must_wait(network, meter):
    (stop := threading.Event()).set()
    try:
        with network.request(meter, stop):
            return False
    except CancelledError:
        return True


def test_neither_idle_time_nor_a_second_request_counts_against_the_speed():
    network, clock = measured_at(5e6)
    clock.now += 1000
    network.received(0)
    assert network.rate == pytest.approx(5e6, rel=0.01)


def test_a_guess_is_weighed_by_its_size_and_the_speed():
    measured_at(100e6)[0].require_cheap(150e6)
    for rate, size in (12.5e6, 150e6), (100e6, 730e6):
        with pytest.raises(TooCostlyError):
            measured_at(rate)[0].require_cheap(size)


@pytest.mark.parametrize(("rate", "waits"), [(12.5e6, True), (100e6, False)])
def test_only_on_a_slow_link_does_a_later_download_wait(rate, waits):
    network, clock = measured_at(rate)
    with network.download(1, lambda *_: None) as first, network.download(1, lambda *_: None) as second:
        assert [must_wait(network, meter) for meter in (first, None, second)] == [False, False, waits]
        clock.now += 1
        assert not must_wait(network, second)


def test_a_costly_guess_fetches_only_the_wheels_directory(index, environments, monkeypatch):
    build = index.add_torch("2.0.0")
    monkeypatch.setattr(link, "GUESS_SECONDS", 0)
    with pytest.raises(TooCostlyError), environments.lease(build, "thin", is_guess=True):
        pass
    assert all("/torch-" in path for path in index.requests) and not environments.usage()
    monkeypatch.setattr(link, "GUESS_SECONDS", 6)
    with environments.lease(build, "thin", is_guess=True):
        assert environments.is_cached(build, "thin")
