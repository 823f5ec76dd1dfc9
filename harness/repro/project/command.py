"""What `--command` says to run. Pure."""

import re
import shlex
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import UsageError
from harness.repro.launchers import launch_of

_NEEDS_A_SHELL = re.compile(r"[|&;<>`$*?\n]")


class Command(Struct, frozen=True):
    """pytest, a file of the project's, or else a script of ours."""

    pytest: bool = False
    entry: str = ""
    script: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    ranks: int | None = None


def parse_command(text: str, scripts: Mapping[str, str]) -> Command:
    """`scripts` are the project's own programs. Python is run in place, since that shows far more of a failure."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UsageError(f"--command can't be read: {str(error).lower()}") from None
    env = {}
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, value = words.pop(0).partition("=")
        env[name] = value
    if not words:
        raise UsageError("--command names no program")
    unquoted = re.sub(r"""('[^']*'|"[^"$`]*")""", "", text)
    command = None if _NEEDS_A_SHELL.search(unquoted) else _in_place(words, scripts)
    if command is None:
        return Command(script=f'import os\n\nos.execvp("sh", ["sh", "-c", {text!r}])\n')
    return replace(command, env=env)


def _in_place(words: list[str], scripts: Mapping[str, str]) -> Command | None:
    program, *rest = words
    if re.fullmatch(r"python[\d.]*", program):
        return _python([word for index, word in enumerate(rest) if (index, word) != (0, "-u")])
    if program in ("pytest", "py.test", "torchrun"):
        return _python(["-m", {"torchrun": "torch.distributed.run"}.get(program, "pytest"), *rest])
    if program in scripts:
        module, _, function = scripts[program].partition(":")
        calling = f"import sys\n\nimport {module}\n\nsys.exit({module}.{function}())\n"
        return Command(script=calling, args=tuple(rest))
    return _python(words) if program.endswith(".py") else None


def _python(words: list[str]) -> Command | None:
    match words:
        case ["-m", "pytest", *args]:
            return Command(pytest=True, args=tuple(args))
        case ["-m", "torch.distributed.run" | "torch.distributed.launch" as launcher, *rest]:
            return _launched(launcher, rest)
        case ["-m", module, *args]:
            running = f'import runpy\n\nrunpy.run_module({module!r}, run_name="__main__", alter_sys=True)\n'
            return Command(script=running, args=tuple(args))
        case ["-c", code, *args]:
            return Command(script=f"{code}\n", args=tuple(args))
        case [file, *args] if file.endswith(".py") and not file.startswith("-"):
            return Command(entry=file, args=tuple(args))
    return None


def _launched(launcher: str, words: list[str]) -> Command | None:
    start = next((index for index, word in enumerate(words) if word == "-m" or word.endswith(".py")), len(words))
    command = _python(words[start:])
    if command is None or command.pytest:
        return None
    launch = launch_of(launcher, " ".join(words[:start]), command.args)
    return replace(command, args=launch.args, ranks=launch.ranks)
