"""What this process may use of its machine, within any container limits."""

import math
import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


@cache
def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [(int(quota), int(period)) for quota, period in _limits("cpu.max")]
    quotas += [
        (int(quota), int(period))
        for (quota,), (period,) in zip(
            _limits("cpu/cpu.cfs_quota_us"), _limits("cpu/cpu.cfs_period_us"), strict=False
        )
    ]
    return min([allowed or 1, *(math.ceil(quota / period) for quota, period in quotas)])


@cache
def memory_bytes() -> int:
    limits = _limits("memory.max") + _limits("memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *(int(limit) for (limit,) in limits)])


def own_memory(pid: int | None) -> int:
    """Resident bytes, less the pages of mapped files, which the kernel takes back at need."""
    memory = psutil.Process(pid).memory_info()
    return memory.rss - getattr(memory, "shared", 0)


@cache
def host_name() -> str:
    """Equal for two processes only if they can see each other's process ids."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()}/{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def _limits(name: str) -> list[list[str]]:
    """The words of a control file, in each group around this process that sets a limit."""
    found = []
    for group in _own_groups():
        with suppress(OSError):
            words = (group / name).read_text().split()
            if words[0].isdigit():
                found.append(words)
    return found


def _own_groups() -> list[Path]:
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            if line.startswith("0::/"):
                own = Path(line.removeprefix("0::/"))
                return [_CGROUPS / group for group in (own, *own.parents)]
    return [_CGROUPS]
