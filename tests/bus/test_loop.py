import os
import select
import signal
import socket
import time

import pytest

from bus.loop import Runner, serve
from config.errors import WeirError
from tests.lab.network import wait_until


class Scripted(Runner):
    """Takes one action a step, and then idles. An action that returns False ends its input."""

    def __init__(self, name, diary, *actions, refuses=False):
        self.name, self.diary, self.actions, self.refuses = name, diary, list(actions), refuses

    def step(self):
        time.sleep(0.02)
        return not self.actions or self.actions.pop(0)() is not False

    def finish(self):
        time.sleep(0.05 if self.name == "first" else 0)
        self.diary.append(f"{self.name} finished")

    def prepare(self, settings):
        if self.refuses:
            raise WeirError("bad model")
        return lambda: self.diary.append(f"{self.name} took {settings}")


def send(number):
    return lambda: os.kill(os.getpid(), number)


def test_stages_stop_in_order_on_a_signal():
    diary = []
    assert serve([Scripted("first", diary), Scripted("second", diary, send(signal.SIGTERM))]) == signal.SIGTERM
    assert diary == ["first finished", "second finished"]


def test_bad_input_is_reported_after_what_came_before_is_passed_on():
    def fail():
        raise WeirError("bad file")

    diary = []
    with pytest.raises(WeirError, match="bad file"):
        serve([Scripted("first", diary, fail), Scripted("second", diary)])
    assert diary == ["first finished", "second finished"]


def test_a_failed_stage_stops_those_before_it():
    first = Scripted("first", [])
    with pytest.raises(ZeroDivisionError):
        serve([first, Scripted("second", [], lambda: 1 / 0)])
    assert first.hurry


@pytest.mark.parametrize("refuses", [False, True])
def test_a_reload_is_taken_by_all_or_by_none(refuses, caplog):
    caplog.set_level("INFO", "weir")
    diary = []

    def answered():
        wait_until(lambda: "Reloaded" in caplog.text or "keeping the old" in caplog.text, "the reload")

    def second_took_it():
        wait_until(lambda: refuses or "second took new" in diary, "the second stage")
        return False

    first = Scripted("first", diary, send(signal.SIGHUP), answered, second_took_it)
    serve([first, Scripted("second", diary, refuses=refuses)], reload=lambda: "new")
    assert {line for line in diary if "took" in line} == (set() if refuses else {"first took new", "second took new"})


def test_systemd_hears_of_readiness_and_misses_a_stage_that_hangs(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0weir-test-{os.getpid()}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@weir-test-{os.getpid()}")
        monkeypatch.setenv("WATCHDOG_USEC", "400000")
        heard = set()

        def listen(seconds):
            if ready := select.select([manager], [], [], seconds)[0]:
                heard.add(manager.recv(100))
            return ready

        class Hanging(Scripted):
            def step(self):
                if len(heard) < 2:
                    listen(0.02)
                    return True
                wait_until(lambda: not listen(1), "the signs of life to end")
                return False

        serve([Hanging("only", [])])
    assert heard == {b"READY=1", b"WATCHDOG=1"}
