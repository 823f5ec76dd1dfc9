"""The first program in an environment under test.

`agent.py serve FD CONFIG` takes jobs from the socket FD until it closes, and forks a supervisor for each.
`agent.py once CONFIG FOLDER` runs the job in FOLDER, in this process.
"""

import array
import contextlib
import gc
import importlib
import os
import shutil
import signal
import socket
import sys
from typing import Any, Optional, Tuple

# Loaded under their bare names and then forgotten, so that a script may have modules of the same names.
script, supervisor = (importlib.import_module(name) for name in ("script", "supervisor"))
for name in "caught", "draws", "errors", "notes", "ranks", "script", "supervisor":
    del sys.modules[name]
del sys.path[0]


def receive(control: socket.socket) -> Optional[Tuple[str, int]]:
    """The next job's folder and its own channel, or None when the harness has gone."""
    descriptors = array.array("i")
    folder, ancillary, _, _ = control.recvmsg(4096, socket.CMSG_LEN(descriptors.itemsize))
    if not folder:
        return None
    descriptors.frombytes(ancillary[0][2])
    return os.fsdecode(folder), descriptors[0]


def preload(hooks: Any, seconds: int) -> None:
    signal.alarm(seconds)
    gc.disable()  # an import makes little garbage, and looking for it takes a fifth of the time
    hooks.call("before_import")
    hooks.call("after_import", importlib.import_module("torch"))
    script.load_seeded_modules()
    signal.alarm(0)
    script.flush()
    if hasattr(gc, "freeze"):
        gc.freeze()  # or a fork's first collection would copy every page of torch's objects
    gc.enable()


def serve(control: socket.socket, config_path: str) -> None:
    config = supervisor.read_json(config_path)
    hooks = script.Hooks(config["hooks"])
    imported = False
    while True:
        received = receive(control)
        if received is None:
            break
        folder, channel = received
        if not imported and supervisor.read_json(folder, "job.json")["forked"]:
            preload(hooks, config["import_seconds"])
            imported = True
        if os.fork() == 0:
            control.close()
            job, folder = supervisor.supervise(folder, channel, config)
            if not job["forked"]:
                command = config["wrapper"] + [sys.executable, __file__, "once", config_path, folder]
                os.execvp(command[0], command)
            script.run(job, folder, hooks)
        os.close(channel)
        supervisor.reap()
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    shutil.rmtree(os.path.dirname(config_path), ignore_errors=True)  # a harness that was killed can't
    os._exit(0)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, fileno=int(sys.argv[2])), sys.argv[3])
    else:
        script.run(
            supervisor.read_json(sys.argv[3], "job.json"),
            sys.argv[3],
            script.Hooks(supervisor.read_json(sys.argv[2])["hooks"]),
        )
