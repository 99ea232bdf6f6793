"""Child processes that are restarted when they die, and that never outlive their parent."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial

import structlog

log = structlog.get_logger()

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
RESTART_PAUSE = 1.0
_FIRST_TRIES = 3


def die_with_parent(parent: int | None = None, by: int = signal.SIGKILL) -> None:
    """Have Linux send this process a signal when the thread that started it ends."""
    if _prctl is not None:
        _prctl(_PR_SET_PDEATHSIG, int(by))
    if parent is not None and os.getppid() != parent:
        os._exit(1)


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM, Ctrl-C and a closed terminal set. Poll it with `is_set`."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # Under nohup, a closed terminal must go on being ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stop.set())
    return stop


def use_one_blas_thread() -> None:
    """Call before numpy loads. BLAS threads deadlock after a fork, and solvers bring their own."""
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"


def describe_exit(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"


class Child:
    """A program that is kept running. Use it from the main thread only."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        orphan_signal: int = signal.SIGKILL,
        inherit: Sequence[int] = (),
    ) -> None:
        self._name = name
        # Its own session keeps Ctrl-C from it, so that the parent decides who stops first.
        self._spawn = partial(
            subprocess.Popen,
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            pass_fds=inherit,
            start_new_session=True,
            preexec_fn=partial(die_with_parent, os.getpid(), orphan_signal),
        )
        self._exits: list[int] = []
        self._start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def cannot_start(self) -> bool:
        """Whether its first few lives all ended in an error of its own, and not in a kill."""
        return len(self._exits) == _FIRST_TRIES and min(self._exits) > 0

    def revive(self) -> None:
        if not self.alive and time.monotonic() - self._started > RESTART_PAUSE:
            self._exits = [*self._exits, self._process.returncode][:_FIRST_TRIES]
            log.error("restarting", program=self._name, why=describe_exit(self._process.returncode))
            self._start()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def stop(self, patience: float) -> None:
        self.ask_to_stop()
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        self._process = self._spawn()
        self._started = time.monotonic()
