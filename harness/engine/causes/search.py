"""The order of the experiments on one transition."""

from concurrent.futures import CancelledError

from msgspec.structs import replace

from harness.cause import ranking, stages
from harness.cause.reduction import Effect
from harness.engine.causes import compiled, history, operator, python
from harness.engine.causes.history import Clone
from harness.engine.causes.lab import Lab
from harness.environments.elf import MalformedError
from harness.errors import SetupError
from harness.values.causes import Cause
from harness.values.observation import Outcome
from harness.values.runs import Probe

_COMPILER, _BISECTOR = "torch._dynamo.convert_frame", "torch/_inductor/compiler_bisector.py"


class Search:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._cause = Cause(complete=False)

    def run(self) -> Cause:
        """All that was found before the time was up, or the machine failed."""
        try:
            self._experiment()
            self._cause = replace(self._cause, complete=True)
        except CancelledError:
            pass
        except (SetupError, MalformedError) as error:
            self._note(f"The search was cut short: {str(error).rstrip('.')}.")
        return replace(self._cause, log_command=history.log_command(self._lab, self._cause))

    def _note(self, *notes: str) -> None:
        self._cause = replace(self._cause, notes=(*self._cause.notes, *notes))

    def _experiment(self) -> None:
        lab, isolated = self._lab, None
        kernel = compiled.kernel(lab)
        if kernel:
            self._cause = replace(self._cause, functions=(kernel,))
            lab.budget.require_no_limit()
        if not lab.can_tell_apart:
            self._note("One run doesn't tell the two sides apart, so no operator or graft was tried.")
        else:
            isolated = self._operator()
            grafted = self._graft(isolated)
            # Dynamo is thousands of Python functions, so until they are ruled out a compiled one is not likely.
            if grafted.proof or (not grafted.complete and self._compiles):
                return
        lab.budget.require_no_limit()  # the symbols are a large download
        ranked = compiled.rank(lab, isolated, kernel.name if kernel else "")
        self._cause = replace(self._cause, functions=(*self._cause.functions, *ranked.functions)[: ranking.SHOWN])
        self._note(*ranked.notes)

    @property
    def _compiles(self) -> bool:
        return any(module == _COMPILER for module, _ in self._lab.bad.trace.calls)

    def _operator(self) -> operator.Isolated | None:
        lab = self._lab
        lab.budget.require(3 * sum(side.outcome.seconds + side.outcome.import_seconds for side in lab.sides))
        if lab.subject != "torch":
            return None
        if not self._compiles:
            isolated = operator.isolate(lab)
            self._cause = replace(self._cause, operator=isolated.operator if isolated else None)
            return isolated
        lab.budget.require_no_limit()
        if lab.bad.tree.text(_BISECTOR) is not None:
            lab.step("bisecting the compiler")
            self._cause = replace(self._cause, stage=stages.stage_of(self._compile))
        return None

    def _compile(self, probe: Probe) -> tuple[Effect, Outcome]:
        lab = self._lab
        reading = lab.bad.run(probe)
        if lab.is_like(reading, lab.bad, lab.good):
            return "flipped", reading.outcome
        return "unchanged" if lab.is_like(reading, lab.bad, lab.bad) else "broken", reading.outcome

    def _graft(self, isolated: operator.Isolated | None) -> Cause:
        """If a compiled operator fails by itself, a graft could only steer the script round it.

        One whose values differ may be beside the point, so then a single graft is tried.
        """
        if isolated is None or not isolated.is_compiled:
            grafted = python.prove(self._lab, thorough=True)
            self._note(*grafted.notes)
        elif isolated.difference.what in ("ending", "message"):
            return Cause()
        else:
            self._lab.budget.require_no_limit()
            grafted = python.prove(self._lab, thorough=False)
            if grafted.proof:
                self._cause = replace(self._cause, operator=None)
        if grafted.proof:
            self._cause = replace(self._cause, functions=grafted.functions, proof=grafted.proof)
        return grafted


def with_commits(lab: Lab, cause: Cause, clone: Clone) -> Cause:
    notes = tuple(note for note in cause.notes if not note.startswith("No commit"))
    try:
        commits = history.find_commits(lab, cause, clone)
    except SetupError as error:
        return replace(cause, notes=(*notes, f"No commits were listed: {str(error).rstrip('.')}."))
    return replace(
        cause, commits=commits, notes=notes if commits else (*notes, "No commit between the two touches it.")
    )
