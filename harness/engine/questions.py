"""From what was typed to the repros, and the question about each."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from harness import repro as repros
from harness.engine.columns import Columns
from harness.engine.options import Options
from harness.errors import UsageError
from harness.repro.header import check
from harness.values.devices import DeviceIds
from harness.values.question import REPORTED_RATIO, Question
from harness.values.repro import Repro


def load_repros(
    targets: Sequence[str], options: Options, confirm: Callable[[str], bool] | None = None, name: str | None = None
) -> list[Repro]:
    """The whole library when no target is named."""
    if options.command and not targets:
        targets = ["."]
    varied = [options.package] if options.package not in (None, "python", "torch") else []
    packages = (*options.packages, *filter(None, varied))
    if not (targets or options.args or options.env or packages or options.ranks or options.command):
        loaded = repros.library(options.base)
    else:
        loaded = [
            repros.load(
                target,
                base=options.base,
                name=name,
                args=options.args,
                env=options.env,
                dependencies=packages,
                confirm=confirm,
                ranks=options.ranks,
                command=options.command,
                out=options.out_dir,
                keep_gpu=options.device in ("cuda", "simulated"),
            )
            for target in dict.fromkeys(targets or [repro.target for repro in repros.library(options.base)])
        ]
    if not loaded:
        raise UsageError("There is no repro in repros/. Name one, or make one with `new`.")
    for twice, count in Counter(repro.name for repro in loaded).most_common(1):
        if count > 1:
            raise UsageError(
                f"{count} of these repros are named {twice}. Rename one, so that their rows can be told apart."
            )
    return [_with_symptom(repro, options) for repro in loaded]


def _with_symptom(repro: Repro, options: Options) -> Repro:
    """An option that says what the bug is takes the place of whatever the header or the text says."""
    given = [option for option in (options.expect, options.expect_error, options.expect_output) if option]
    if len(given) > 1:
        raise UsageError("Give only one of --expect, --expect-error and --expect-output.")
    if not given:
        return repro
    header = replace(
        repro.header,
        expect=options.expect,
        expect_error=options.expect_error,
        expect_output=options.expect_output,
        symptom=None,
    )
    check(header)
    return replace(repro, header=header)


def question_about(repro: Repro, options: Options, columns: Columns, devices: DeviceIds) -> Question:
    header = replace(
        repro.header,
        timeout=repro.header.timeout if options.timeout is None else options.timeout,
        bad=_header_hint(repro.header.bad, columns),
        good=_header_hint(repro.header.good, columns),
    )
    check(header)
    if options.slower_than and options.larger_than:
        raise UsageError("Give only one of --slower-than and --larger-than.")
    if (options.slower_than or options.larger_than) and repro.project and repro.project.pytest:
        raise UsageError("--slower-than and --larger-than measure a script or a --command, not pytest's tests.")
    if columns.varied:
        repro = replace(
            repro, dependencies=tuple(dict.fromkeys(_unbounded(repro.dependencies, columns.varied.package)))
        )
    flags = [f"--with={_without_folders(package)}" for package in options.packages]
    flags += [f"--command={options.command}"] if options.command else []
    flags += [f"--ranks={options.ranks}"] if options.ranks else []
    flags += [f"--arg={arg}" for arg in options.args]
    flags += [f"--env={name}" for name in options.env]  # a value may be a secret
    if options.expect_error:
        flags.append("--expect-error" if options.expect_error is True else f"--expect-error={options.expect_error}")
    flags += [f"--expect-output={options.expect_output}"] if options.expect_output else []
    flags += [f"--timeout={options.timeout:g}"] if options.timeout else []
    flags += [f"--{name}" for name in ("full", "sandbox", "sanitize") if getattr(options, name)]
    hunted = header.stated_symptom, header.expect, options.expect, options.bad, options.slower_than, options.larger_than
    topic = None if any(hunted) else repro.topic
    return Question(
        replace(repro, header=header),
        devices,
        device=options.device,
        expect=options.expect,
        bad=_hint("--bad", options.bad, columns),
        good=_hint("--good", options.good, columns),
        slower_than=REPORTED_RATIO if topic == "time" else options.slower_than,
        measure=options.measure,
        full=options.full,
        sandbox=options.sandbox,
        flags=tuple(flags),
        larger_than=REPORTED_RATIO if topic == "memory" else options.larger_than,
        varied=columns.varied,
    )


def _unbounded(requirements: Sequence[str], package: str) -> Iterator[str]:
    """With no bounds on the package whose releases are compared."""
    for text in requirements:
        requirement = Requirement(text)
        if requirement.name == package:
            requirement.specifier = SpecifierSet()
        yield str(requirement)


def _without_folders(package: str) -> str:
    return re.sub(r"(?<![^ ])[/~].*/(?=.)", "./", package)


def _hint(option: str, text: str | None, columns: Columns) -> str | None:
    if text is None:
        return None
    version = columns.version(text)
    if version not in columns.releases:
        raise UsageError(f"{option} {text} lies outside the releases chosen by --from, --to and --versions.")
    return version


def _header_hint(text: str | None, columns: Columns) -> str | None:
    if columns.varied:  # it names a release of torch
        return None
    with contextlib.suppress(UsageError):  # it may name a release that this index doesn't have
        return text and columns.version(text)
    return text
