"""The command line's grammar."""

import argparse
import difflib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from harness.cli.summaries import SUMMARIES
from harness.engine.options import Options

_EXAMPLES = {
    "bisect": (
        "bisect max_pool2d",
        "bisect issue.md --bad 2.1.0",
        "bisect train.py --from 2.0 --expect 'out of range' --with torchvision",
        "bisect timing.py --slower-than 3",
        "bisect my_project --from 2.4",
        "bisect my_project --command 'python train.py --steps 5'",
        "bisect bug.py --package numpy --torch 2.3.0",
    ),
    "why": ("why max_pool2d", "why bug.py --versions 2.0.1,2.1.0 --git ~/pytorch"),
    "matrix": ("matrix", "matrix max_pool2d grid_sample --from 1.2 --to 1.6", "matrix --from 2.14 --check"),
    "run": ("run max_pool2d --torch 1.4.0", "run bug.py --torch 2.5.1 --device cuda --sanitize"),
    "report": ("report", "report max_pool2d"),
    "new": ("new my_bug issue.md", "new my_bug < transcript.txt"),
    "minimize": ("minimize train.py --bad 1.8.0 --good 1.9.0",),
    "merge": ("merge shard-1/ shard-2/",),
    "cache": ("cache list", "cache clear 1.4.0"),
    "doctor": ("doctor",),
}
_REPRO = (
    "a name in repros/, a file (.py, .md, .ipynb, a transcript), - for standard input, a GitHub issue's URL, "
    "a project's folder, or a test's node id"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Whatever follows `--` is for the script."""
    ours, for_script = (argv[: argv.index("--")], argv[argv.index("--") + 1 :]) if "--" in argv else (argv, [])
    top = _Parser(
        prog="torch-bisect",
        description="Find the PyTorch releases that introduced and fixed a failure.",
        epilog=_examples([examples[0] for examples in _EXAMPLES.values()][:4]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {name: _command(commands, name) for name in SUMMARIES}
    if not ours or ours[0] not in parsers:
        if ours and not ours[0].startswith("-"):
            top.error(f"there is no command {ours[0]!r}.{_suggestion(ours[0], list(parsers))}")
        top.parse_args(ours or ["--help"])
    parser = parsers[ours[0]]
    ours = [word for word, after in zip(ours, [*ours[1:], ""], strict=True) if (word, after) != ("--with", "-r")]
    arguments, unknown = parser.parse_known_intermixed_args(ours[1:])
    if unknown:
        known = [word.strip("[]") for word in parser.format_usage().split() if word.lstrip("[").startswith("--")]
        parser.error(f"unexpected argument {unknown[0]!r}.{_suggestion(unknown[0].partition('=')[0], known)}")
    arguments.command = ours[0]
    arguments.args = [*getattr(arguments, "args", []), *for_script]
    return arguments


def options_from(arguments: argparse.Namespace) -> Options:
    given = {name: value for name, value in vars(arguments).items() if name in Options.__struct_fields__}
    given["command"] = getattr(arguments, "project_command", None)
    given["env"] = dict(given.get("env", ()))
    given.update({name: tuple(value) for name, value in given.items() if isinstance(value, list)})
    return Options(**given)


def _suggestion(word: str, choices: Sequence[str]) -> str:
    return "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(word, choices, n=1))


def _examples(lines: Sequence[str]) -> str:
    return "examples:\n" + "\n".join(f"  torch-bisect {line}" for line in lines)


def _command(commands: Any, name: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name,
        help=SUMMARIES[name],
        description=SUMMARIES[name],
        epilog=_examples(_EXAMPLES[name]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or each new option would break a command that someone has saved
    )
    _own_options(parser, name)
    _shared_options(parser, "bisect" if name == "why" else name)
    return parser


def _own_options(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    if name in ("bisect", "why", "run", "minimize"):
        add("repro", metavar="REPRO", help=_REPRO)
    if name in ("matrix", "report"):
        add("repros", metavar="REPRO", nargs="*", help="default: all")
        add("--caption", metavar="TEXT", help="a line in the report that says how it was made")
    if name == "why":
        add("--git", type=Path, metavar="CLONE", help="a clone with its history, in which to find the commit")
        parser.set_defaults(explain=True)
    if name in ("bisect", "why"):
        add("--all", action="store_true", help="run every release, to find every transition")
    if name == "matrix":
        add("--check", action="store_true", help="exit with 3 if a fixed bug has come back")
    if name in ("bisect", "why", "matrix"):
        add("--package", metavar="NAME", help="compare this package's releases (or python's), with torch held still")
        add("--torch", metavar="V", help="the release to hold still, for --package")
    if name == "report":
        add("--package", metavar="NAME", help="whose releases to show (default: those last asked about)")
    if name == "run":
        add("--torch", required=True, metavar="V", help="a release, or a build's id")
        add("--keep", type=Path, metavar="DIR", help="put here the files that the script writes in its folder")
        add("--variant", metavar="NAME", help="one of the header's variants")
    if name == "new":
        add("name", metavar="NAME", help="it is written to repros/NAME.py")
        add("repro", metavar="FROM", nargs="?", default=None, help=f"{_REPRO} (default: standard input)")
    if name == "minimize":
        add("--output", type=Path, metavar="FILE", help="default: NAME_min.py")
    if name == "merge":
        add("stores", metavar="DIR", nargs="+", type=Path, help="another run's --out")
    if name == "cache":
        add("action", nargs="?", default="list", choices=("list", "clear"))
        add("builds", metavar="BUILD", nargs="*", help="what to clear (default: everything)")


def _shared_options(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    if name not in ("new", "cache", "doctor"):
        add(
            "--out",
            type=Path,
            default=Path("reports"),
            metavar="DIR",
            help="for the report and the store (default: reports)",
        )
    if name in ("bisect", "matrix", "run", "report"):
        add("--json", action="store_true", help="print only JSON on standard output")
    if name in ("bisect", "matrix", "run", "minimize", "new"):
        _failure_options(parser, hints=name in ("bisect", "minimize"), timing=name in ("bisect", "matrix"))
        _script_options(parser)
    if name in ("bisect", "matrix", "run", "minimize"):
        _running_options(parser)
    if name in ("bisect", "matrix", "run", "minimize", "doctor"):
        _build_options(parser, ranged=name != "run")


def _failure_options(parser: argparse.ArgumentParser, *, hints: bool, timing: bool) -> None:
    add = parser.add_argument_group("what counts as the failure").add_argument
    add("--expect", metavar="REGEX", help="hunt only the failure that matches")
    add(
        "--expect-error",
        nargs="?",
        const=True,
        default=False,
        metavar="REGEX",
        help="the script should raise (an error that matches): a release that accepts it fails",
    )
    add("--expect-output", metavar="TEXT", help="the script should print this: a release that prints otherwise fails")
    if hints:
        add("--bad", metavar="V", help="start here, and hunt the failure that this release has")
        add("--good", metavar="V", help="a release that works; for a script that only prints, other output fails")
    if timing:
        add("--slower-than", type=_above(1), metavar="RATIO", help="hunt a slowdown of more than this")
        add("--larger-than", type=_above(1), metavar="RATIO", help="hunt a rise in peak memory of more than this")
        add("--measure", choices=("time", "printed"), help="what we measure, or the last number that it prints")


def _script_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the script").add_argument
    packages: dict[str, Any] = {"dest": "packages", "action": "append", "default": []}
    add("--with", metavar="PACKAGE", help="install this beside torch: a requirement, a path, or -r FILE", **packages)
    add("-r", type="-r {}".format, metavar="FILE", help="install all that a requirements file lists", **packages)
    add("--command", dest="project_command", metavar="TEXT", help="run this in the project, in place of its tests")
    add("--ranks", type=int, metavar="N", help="start N processes, as torchrun does")
    add("--arg", dest="args", action="append", default=[], metavar="ARG", help="an argument; or give them all after --")
    add("--env", action="append", default=[], type=_variable, metavar="NAME[=VALUE]", help="an environment variable")
    add("--yes", action="store_true", help="run a GitHub issue's code without asking")


def _running_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how it runs").add_argument
    add(
        "--device",
        choices=("auto", "cpu", "cuda", "simulated"),
        default="auto",
        help="default: whichever the script needs",
    )
    add("--timeout", type=_above(0), metavar="SECONDS", help="a longer run is a hang (default: the header's, or 60)")
    add("--full", action="store_true", help="use plain installs, not thin environments")
    add("--sandbox", action="store_true", help="no network, no home folder and a read-only environment")
    add("--sanitize", action="store_true", help="on a GPU, run under compute-sanitizer")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster")
    add("--cache-size", type=_size, metavar="SIZE", help="cap the cache of environments, for example at 15GB")


def _build_options(parser: argparse.ArgumentParser, *, ranged: bool) -> None:
    add = parser.add_argument_group("which builds").add_argument
    listed: dict[str, Any] = {"action": "extend", "default": [], "type": _comma_separated}
    if ranged:
        add("--from", dest="oldest", metavar="V", help="the oldest release to try")
        add("--to", dest="newest", metavar="V", help="the newest release to try")
        add("--versions", metavar="V,V", help="try only these releases or builds", **listed)
    add("--source", dest="sources", metavar="NAME", help="pypi (default), pytorch (for 0.x), conda-forge", **listed)
    add("--cuda", metavar="VARIANT", help="add variants from PyTorch's own index: cu118,cpu", **listed)
    add("--nightly", action="store_true", help="add the nightlies")
    add(
        "--python",
        dest="pythons",
        action="append",
        default=[],
        metavar="PATH",
        help="add an environment that has torch",
    )
    add("--index-url", metavar="URL", help="a mirror of PyPI")
    add("--torch-index-url", metavar="URL", help="a mirror of PyTorch's own index")
    add("--find-links", action="append", default=[], metavar="DIR", help="take torch from a folder of wheels")


def _comma_separated(text: str) -> list[str]:
    if not (parts := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("it is empty")
    return parts


def _above(least: int) -> Any:
    def number(text: str) -> float:
        if not least < float(text) < math.inf:
            raise argparse.ArgumentTypeError(f"it must be a number above {least}")
        return float(text)

    return number


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals and name not in os.environ:
        raise argparse.ArgumentTypeError(f"{name} is not set here; write {name}=VALUE")
    return name, value if equals else os.environ[name]


def _size(text: str) -> int:
    from harness.environments import parse_size

    return parse_size(text)
