"""The entry point: signals, errors and exit statuses."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import closing

from harness.cli.arguments import options_from, parse
from harness.errors import TorchBisectError, UsageError
from harness.machine import why_unusable


class _Stopped(KeyboardInterrupt):
    pass


def _stop(number: int, _: object) -> None:
    """Unwinds on the first signal. A second ends the process at once, which loses nothing either."""
    for each in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(each, lambda again, _: os._exit(128 + again))
    raise _Stopped(number)


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error has, for a terminal that is not UTF-8
    if reason := why_unusable():
        if not words or {"-h", "--help"} & set(words):
            parse(words)  # prints the help, and exits
        print(f"torch-bisect: {reason}", file=sys.stderr)
        return 1
    return _run(words)


def _run(words: Sequence[str]) -> int:
    # These import what only Linux has.
    from harness.cli.commands import BAD_INPUT, COMMANDS, UNANSWERED
    from harness.cli.terminal import Bars, Lines, say

    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, _stop)
    try:
        arguments = parse(words)
        with closing(Bars() if sys.stderr.isatty() else Lines()) as progress:
            return COMMANDS[arguments.command](arguments, options_from(arguments), progress)
    except _Stopped as stop:
        say("Stopped. Every finished run is saved, and the same command resumes.", sys.stderr)
        return 128 + int(stop.args[0])
    except (TorchBisectError, OSError) as error:
        say(f"torch-bisect: {error}", sys.stderr)
        return BAD_INPUT if isinstance(error, UsageError) else UNANSWERED
