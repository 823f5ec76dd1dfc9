"""One command's catalog, store and executor, and the questions that it puts to them."""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from harness import repro as repros
from harness.engine import attachments
from harness.engine.causes.finding import refusing_side
from harness.engine.columns import Columns
from harness.engine.executors import Executor, RunOptions
from harness.engine.loop import Loop
from harness.engine.observer import Observer
from harness.engine.options import Options
from harness.engine.questions import question_about
from harness.engine.row_search import RowSearch
from harness.engine.suites import Survey, search_suite
from harness.engine.worker import Worker
from harness.environments import Environments
from harness.errors import UsageError
from harness.progress import Progress
from harness.repro.traits import traits_of, workload_of
from harness.search.goal import Goal
from harness.search.plan import for_one_column
from harness.store import Store
from harness.values.axis import Axis
from harness.values.builds import Build
from harness.values.question import Question
from harness.values.repro import Repro
from harness.values.results import Report
from harness.verdicts.evidence import Evidence
from harness.verdicts.rows import row
from harness.verdicts.suites import with_suites


@contextlib.contextmanager
def open_session(options: Options, progress: Progress) -> Iterator["Session"]:
    with contextlib.ExitStack() as stack:
        columns = Columns(options, progress)
        running = RunOptions(
            full=options.full,
            sandbox=options.sandbox,
            sanitize=options.sanitize,
            index_url=options.index_url,
            find_links=columns.selection.find_links,
            cache_size=options.cache_size,
            keep=str(options.keep) if options.keep else None,
        )
        local = replace(running, sandbox=False, sanitize=False) if options.scheduler else running
        worker = stack.enter_context(contextlib.closing(Worker(local, progress)))
        executor: Executor = worker
        if options.scheduler:
            from harness.engine.cluster import Cluster

            executor = stack.enter_context(contextlib.closing(Cluster(options.scheduler, running, progress)))
        if (options.device == "cuda" or options.sanitize) and not executor.devices.gpu:
            where = "no worker has one" if options.scheduler else "this machine has none (see `doctor`)"
            raise UsageError(f"That needs an NVIDIA GPU, and {where}. `--device simulated` needs none.")
        store = stack.enter_context(contextlib.closing(Store.open(options.out_dir, progress)))
        yield Session(options, columns, executor, store, environments=worker.environments, progress=progress)


class Session:
    def __init__(
        self,
        options: Options,
        columns: Columns,
        executor: Executor,
        store: Store,
        *,
        environments: Environments,
        progress: Progress,
    ) -> None:
        self.options, self.columns = options, columns
        self.observer = Observer(executor, store, full=options.full)
        self._store, self._environments, self._progress = store, environments, progress

    def bisect(self, repro: Repro, *, every_release: bool = False) -> Report:
        report = self._answer([repro], every_release=every_release, thorough=True)
        if self.options.explain and not self.options.bad and (refusing := refusing_side(report.rows[0])):
            self._progress.notice(f"{refusing} may only lack a feature. It is taken as bad, to explain the difference.")
            self.options = replace(self.options, bad=refusing)
            return self.bisect(repro, every_release=every_release)
        return report

    def matrix(self, library: Sequence[Repro]) -> Report:
        return self._answer(library, every_release=True, thorough=False)

    def run(self, repro: Repro, build: Build) -> Report:
        """Runs one cell anew. Its verdict draws on all that is stored about the other releases."""
        question = self._question(repro)
        workload = workload_of(question.repro, sandbox=question.sandbox)
        others = [reading for reading in self.observer.stored(workload) if reading.run.environment != build.identity]
        evidence = Evidence(question, workload, others)
        axis = Axis.of_builds([*self._store.builds(), *self.columns.listed])
        while runs := for_one_column(evidence, axis, axis.only([build]).columns[0]):
            for reading in self.observer.observe(runs, anew=True):
                evidence.add(reading)
        self._progress.finished(build.id)
        # A look at one cell must not replace the fuller question, with its hints, that `report` would show.
        asked_before = any(
            (earlier.repro.label, earlier.devices) == (repro.label, question.devices)
            and workload_of(earlier.repro, sandbox=earlier.sandbox).digest == workload.digest
            for earlier in self._store.questions()
        )
        self._store.save_questions([] if asked_before else [question], self.columns.shown)
        known = row(evidence, axis)
        [cell] = [cell for cell in known.cells if cell.build.id == build.id]
        simulated = " on a simulated CUDA device, not on a GPU" if cell.device == "simulated" else f" on {cell.device}"
        answer = ": ".join(filter(None, [build.id + simulated, cell.verdict, cell.signature, cell.reason]))
        return Report(
            (build,),
            (
                replace(
                    known, device=cell.device, cells=(cell,), transitions=(), other_changes=(), notes=(), answer=answer
                ),
            ),
        )

    def _evidence(self, repro: Repro) -> Evidence:
        """All that the store holds for the question about this row."""
        question = self._question(repro)
        workload = workload_of(question.repro, sandbox=question.sandbox)
        return Evidence(question, workload, self.observer.stored(workload))

    def _question(self, repro: Repro) -> Question:
        return question_about(repro, self.options, self.columns, self.observer.executor.devices)

    def _answer(self, library: Sequence[Repro], *, every_release: bool, thorough: bool) -> Report:
        axis, goal = self._plan(library, Goal(columns=(), every_release=every_release, thorough=thorough))
        searches = [search for repro in library for search in self._searches(repro, axis, goal)]
        self._save(searches)
        if scripts := [search for search in searches if not isinstance(search, Survey)]:
            self._search(scripts)
        for survey in [search for search in searches if isinstance(search, Survey)]:
            tests = search_suite(survey, self.observer, self._store, self._search)
            searches[searches.index(survey) : searches.index(survey)] = tests
            self._save(tests)
        run = [cell.column.build for search in searches for cell in search.history.cells]
        self._store.save_questions((), run)
        varied = self.columns.varied
        considered = varied.axis if varied else Axis.of_builds([*self.columns.shown, *run])
        rows = [(row(search.evidence, considered), search.evidence) for search in searches]
        attachments.gather(rows, self.observer, self._environments, self._store, self.options, self._progress)
        attached = [attachments.attach(*pair, self._store) for pair in rows]
        shown = considered.only([*(build for build in self.columns.shown if build.source != "nightly"), *run])
        return Report(tuple(dict.fromkeys(shown.builds)), tuple(with_suites(attached, considered, varied)), varied)

    def _plan(self, library: Sequence[Repro], goal: Goal) -> tuple[Axis, Goal]:
        """The columns that may be run, and the goal with those that were asked for."""
        if self.columns.varied:
            whole = self.columns.varied.axis
            columns = tuple(column for column in whole.columns if column.release in self.columns.releases)
            return replace(whole, columns=columns), replace(goal, columns=columns)
        for_gpu = self._for_gpu(library)
        axis = Axis.of_builds([*self.columns.shown, *for_gpu.values()]).only([*self.columns.chosen, *for_gpu.values()])
        variants = {official: axis.only([variant]).columns[0] for official, variant in for_gpu.items()}
        return axis, replace(goal, columns=axis.only(self.columns.chosen).columns, for_gpu=variants)

    def _searches(self, repro: Repro, axis: Axis, goal: Goal) -> list[RowSearch]:
        main, *variants = map(self._evidence, repros.rows(repro))
        if repro.is_suite:
            return [Survey(main, axis, goal)]
        if self.columns.varied:  # no other build may stand in for the one that is held
            parent = RowSearch(main, axis, goal)
        else:
            parent = RowSearch(
                main, axis, goal, builds_with_ptx=lambda: self.columns.with_ptx, gpu_variants=self._gpu_variants
            )
        return [parent, *(RowSearch(variant, axis, goal, parent=parent) for variant in variants)]

    def _gpu_variants(self, build: Build) -> list[Build]:
        gpu = self.observer.executor.gpu
        return self.columns.variants(build, gpu) if gpu else []

    def _search(self, searches: Sequence[RowSearch]) -> None:
        Loop(searches, self.observer, self._progress).run()

    def _save(self, searches: Sequence[RowSearch]) -> None:
        self._store.save_questions((search.evidence.question for search in searches), self.columns.shown)

    def _for_gpu(self, library: Sequence[Repro]) -> dict[str, Build]:
        gpu, device = self.observer.executor.gpu, self.options.device
        if gpu and (device == "cuda" or (device == "auto" and any(map(_mentions_cuda, library)))):
            return self.columns.for_gpu(gpu)
        return {}


def _mentions_cuda(repro: Repro) -> bool:
    return repro.header.device == "cuda" or (repro.header.device == "auto" and traits_of(repro.script).mentions_cuda)
