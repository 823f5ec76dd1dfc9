"""Watches one script's process at a time: holds it to its limits, and leaves none of its descendants alive."""

import contextlib
import ctypes
import glob
import json
import os
import resource
import select
import signal
import time
from typing import Any, Dict, Iterator, List, Optional, Tuple

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.1
CHECK_SHARE = 20  # the limits on size are checked for at most one part in this of the time
SAMPLES = 6  # of a run's progress, in the second half of its time
LONGEST_TMPDIR = 60  # a socket's path has 107 bytes, and multiprocessing adds 32


def read_json(*path: str) -> Dict[str, Any]:
    with open(os.path.join(*path), encoding="utf-8") as file:
        return dict(json.load(file))


def supervise(folder: str, channel: int, config: Dict[str, Any]) -> Tuple[Dict[str, Any], str]:
    """Forks, and returns only in the new process, with its job and folder.

    This one reports on `channel` how that ended, and takes the next folder from there until it closes: a fork of a
    process that has imported torch costs as much as a small script.
    """
    prctl = getattr(ctypes.CDLL(None), "prctl", None)
    if prctl:
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans come to us, even those that left the process group
    while folder:
        job = read_json(folder, "job.json")
        child = os.fork()
        if child == 0:
            os.close(channel)
            enter(job, folder)
            return job, folder
        try:
            try:
                with child_signals() as woken:
                    ending = watch(child, job, folder, channel, woken, config)
            finally:
                end_descendants(child)
            os.write(channel, json.dumps(ending).encode())
            folder = os.fsdecode(os.read(channel, 4096))
        except BaseException:
            break
    os._exit(0)


@contextlib.contextmanager
def child_signals() -> Iterator[int]:
    """A descriptor that is readable once a child has ended. Nothing of it is left for the next script to inherit."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    wakeup = signal.set_wakeup_fd(wake)
    handler = signal.signal(signal.SIGCHLD, lambda *_: None)
    yield woken
    signal.signal(signal.SIGCHLD, handler or signal.SIG_DFL)
    signal.set_wakeup_fd(wakeup)
    os.close(woken)
    os.close(wake)


def enter(job: Dict[str, Any], folder: str) -> None:
    os.setsid()
    for descriptor, name in (1, "stdout"), (2, "stderr"):
        opened = os.open(os.path.join(folder, name), os.O_WRONLY | os.O_APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)
    os.chdir(os.path.join(folder, "work"))
    os.environ.update(job["env"])
    if len(os.fsencode(os.environ["TMPDIR"])) > LONGEST_TMPDIR and os.environ["TMPDIR"].startswith(folder):
        # The same folder by a short way: the supervisor's working folder holds that of each run.
        os.environ["TMPDIR"] = f"/proc/{os.getppid()}/cwd/{os.path.basename(folder)}/tmp"
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def watch(
    child: int, job: Dict[str, Any], folder: str, channel: int, woken: int, config: Dict[str, Any]
) -> Dict[str, Any]:
    started = time.monotonic()
    printed: List[int] = []  # the size of its output at each sample
    next_check = POLL_SECONDS
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        seconds = time.monotonic() - started
        importing, imported_in = import_time(folder)
        times = {"seconds": seconds - imported_in, "import_seconds": imported_in}
        if ended:
            code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            return {"code": code, **times}
        spent = seconds - max(0.0, lap_began(folder) - started)
        if spent > job["timeout"] + (config["import_seconds"] if importing else imported_in):
            limit: Optional[str] = "time"
        else:
            limit = None
            if seconds > next_check:
                limit = exceeded(folder, config)
                next_check = seconds + CHECK_SHARE * (time.monotonic() - started - seconds)
        if limit == "time":
            os.kill(child, signal.SIGABRT)  # faulthandler then says where it stood
            select.select([woken], [], [], 2 * POLL_SECONDS)
        if limit:
            return {"code": -signal.SIGKILL, "limit": limit, "advancing": len(set(printed)) > 1, **times}
        if job["sampled"] and not importing and spent - imported_in > job["timeout"] * (1 + len(printed) / SAMPLES) / 2:
            printed.append(size_of_output(folder))
            os.kill(child, signal.SIGURG)
        ready = select.select([channel, woken], [], [], POLL_SECONDS)[0]
        if channel in ready:
            raise ConnectionAbortedError  # the harness has gone, or no longer wants this run
        if woken in ready:
            os.read(woken, 4096)


def lap_began(folder: str) -> float:
    """When the time limit last began anew, as it does for each test."""
    try:
        with open(os.path.join(folder, "lap")) as file:
            return float(file.read() or 0)
    except FileNotFoundError:
        return 0.0


def import_time(folder: str) -> Tuple[bool, float]:
    """Whether the script is importing torch now, and how long that took if it is over."""
    try:
        with open(os.path.join(folder, "import")) as file:
            text = file.read()
    except FileNotFoundError:
        return False, 0.0
    return not text, float(text or 0)


def exceeded(folder: str, config: Dict[str, Any]) -> Optional[str]:
    if sum(size(os.path.join(folder, name)) for name in ("stdout", "stderr", "events")) > config["output_bytes"]:
        return "output"
    if sum(resident for _, resident in descendants()) > config["memory_bytes"]:
        return "memory"
    files = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return "disk" if sum(map(size, files)) > config["disk_bytes"] else None


def size_of_output(folder: str) -> int:
    return sum(os.path.getsize(os.path.join(folder, name)) for name in ("stdout", "stderr"))


def size(path: str) -> int:
    try:
        status = os.lstat(path)
        return status.st_blocks * 512 if status.st_nlink == 1 else 0  # a project's data is linked, and takes no room
    except OSError:
        return 0


def descendants() -> List[Tuple[int, int]]:
    """Each process below this one, with its resident bytes."""
    children: Dict[int, List[Tuple[int, int]]] = {}
    for path in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError, IndexError), open(path + "/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), []).append((int(path[6:]), int(fields[21]) * resource.getpagesize()))
    found = children.pop(os.getpid(), [])
    for process, _ in found:
        found.extend(children.pop(process, []))
    return found


def reap() -> bool:
    """Collects the children that have ended. True if any still runs."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def end_descendants(child: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    while reap():
        for process, _ in descendants():
            with contextlib.suppress(OSError):
                os.kill(process, signal.SIGKILL)
        time.sleep(0.002)
