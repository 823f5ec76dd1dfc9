"""A user's script and what its header says."""

from typing import Literal

from msgspec import Struct

DeviceName = Literal["cpu", "cuda", "simulated"]
DeviceChoice = Literal["auto", "cpu", "cuda", "simulated"]

# How much of a run was real: launches checked and no kernel run; kernels run from their PTX; all of it.
Fidelity = Literal["launch", "kernels", "real"]


class UpstreamReport(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What upstream says happened. Never mixed with what was measured."""

    kind: Literal["introduced", "fixed"]
    release: str | None = None  # the first release that has the change
    after: str | None = None  # the last release without it
    by: str | None = None  # "pull request 3407"
    link: str | None = None

    @property
    def words(self) -> str:
        parts = {"after": self.after, "before": self.release, "by": self.by}
        return " ".join([self.kind, *(f"{word} {value}" for word, value in parts.items() if value)])


class Variant(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The same script run another way, usually a workaround. It adds to the header's `args` and `env`."""

    name: str
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    device: DeviceName | None = None


class Symptom(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a report says goes wrong.

    exception  `text` is its last line as pasted: "RuntimeError: ...". Or only the type, or only the message.
               `expected` may be the error that should come in its place.
    crash      `text` is the words for it: "Segmentation fault".
    hang       `text` may be empty.
    warning    `text` is "UserWarning: ...", without the file and line.
    output     `text` is the wrong output, and `expected` the right one. Either may be empty, but not both.
    no error   It should raise and does not. `text` may name the exception that is wanted.
    """

    kind: Literal["exception", "crash", "hang", "output", "warning", "no error"]
    text: str = ""
    expected: str = ""


class Header(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, rename="kebab"):
    """The `[tool.torch-bisect]` table."""

    title: str | None = None
    links: tuple[str, ...] = ()
    note: str | None = None
    device: DeviceChoice = "auto"
    fidelity: Fidelity | None = None  # the least that can show the failure
    expect: str | None = None  # a regex for the failure being hunted
    expect_error: bool | str = False  # the script should raise, with a message that matches if this is a regex
    expect_output: str | None = None  # the script should print this
    symptom: Symptom | None = None
    seen_with: dict[str, str] = {}  # the reporter's set-up: python ("3.8"), numpy, os, gpu
    bad: str | None = None  # may be a nightly or a source build: "2.2.0.dev20231010", "1.9.0a0"
    good: str | None = None
    timeout: float = 60.0
    ranks: int | None = None  # start this many processes, as torchrun does
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    files: tuple[str, ...] = ()  # globs for inputs beside the script that it doesn't name itself
    reported: tuple[UpstreamReport, ...] = ()
    variants: tuple[Variant, ...] = ()

    @property
    def stated_symptom(self) -> Symptom | None:
        if self.expect_error:
            return Symptom("no error", "" if self.expect_error is True else self.expect_error)
        return Symptom("output", expected=self.expect_output) if self.expect_output else self.symptom


ADDED = ".with"  # among a repro's files, the folder of packages that came from a path and not from an index


class Project(Struct, frozen=True, omit_defaults=True):
    """A folder of the user's, of which each run gets a snapshot."""

    root: str  # never rendered
    digest: str  # of the snapshot
    left_out: tuple[str, ...] = ()  # folders of ours in it
    import_paths: tuple[str, ...] = ()  # relative to the root
    entry: str = ""  # the file that the script is, if it is one of the project's
    compiles: bool = False  # some file of it uses `torch.compile`
    command: str = ""  # as it was given
    pytest: bool = False  # pytest runs, with the repro's arguments
    selection: tuple[str, ...] = ()  # the files, folders and node ids that pytest is given
    tests: tuple[str, ...] = ()  # only these are run, by node id

    @property
    def is_one_test(self) -> bool:
        return self.pytest and bool(self.entry)

    @property
    def is_suite(self) -> bool:
        return self.pytest and not self.entry


class CitedDocs(Struct, frozen=True):
    """The documentation that a report speaks of."""

    names: tuple[str, ...] = ()  # "torch.nn.Linear"
    report: str = ""  # its text, which may quote their docstrings


Topic = Literal["error", "output", "time", "memory", "sanitizer"]


class Repro(Struct, frozen=True):
    """One row of the matrix: all that a run needs, on any machine."""

    name: str
    script: str  # runnable Python, header included
    header: Header = Header()  # for a variant's row, with that variant applied
    dependencies: tuple[str, ...] = ()  # requirements other than torch
    min_python: str | None = None  # the oldest Python that its syntax and `requires-python` allow, if above 3.6
    files: dict[str, bytes] = {}  # inputs, by their path relative to the script
    changes: tuple[str, ...] = ()  # what intake did to the user's text, in words
    variant: str | None = None  # set on a sub-row
    target: str = ""  # how to name it on the command line: a shipped name or a bare file name
    max_python: str | None = None  # the newest that `requires-python` allows, if it has such a bound
    project: Project | None = None
    whole_graph: bool = False  # intake gave its torch.compile fullgraph=True, so that a graph break raises
    topic: Topic | None = None  # what its report is about, where that has no symptom, or a crash under a sanitizer
    about_docs: bool = False  # its report opens on what the documentation says
    faults_docs: bool = False  # and says that the documentation is what is wrong
    about_wording: bool = False  # its report opens on what is wrong with an error's message
    failing_code: str = ""  # the line of the script that its report shows to raise
    missing_step: str = ""  # the part of torch that its report is about, if the script never calls that
    caveats: tuple[str, ...] = ()  # sentences for its answer, where the script is not run as its report's was
    about_variation: bool = False  # its report opens on results that differ from run to run
    intermittent: bool = False  # its report says that the bug shows in only some runs
    about_rounding: bool = False  # its report opens on lost precision, or on a zero that is not exact
    cited_docs: CitedDocs = CitedDocs()  # where it is `about_docs`

    @property
    def is_suite(self) -> bool:
        return self.project is not None and self.project.is_suite

    @property
    def label(self) -> str:
        return f"{self.name}[{self.variant}]" if self.variant else self.name
