"""The order of the experiments on one transition."""

from concurrent.futures import CancelledError

from msgspec.structs import replace

from harness.cause import stages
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
            lab.budget.require(float("inf") if lab.budget.is_limited else 0)
        if not lab.can_tell_apart:
            self._note("One run doesn't tell the two sides apart, so no operator or graft was tried.")
        else:
            isolated = self._operator()
            if self._prove(isolated):
                return
        if lab.budget.is_limited:
            raise CancelledError  # the symbols are a large download
        ranked = compiled.rank(lab, isolated, kernel.name if kernel else "")
        self._cause = replace(self._cause, functions=(*self._cause.functions, *ranked)[: len(ranked) or 1])

    def _operator(self) -> operator.Isolated | None:
        lab = self._lab
        lab.budget.require(2 * sum(side.outcome.seconds for side in lab.sides))
        if lab.subject != "torch":
            return None
        if not any(module == _COMPILER for module, _ in lab.bad.trace.calls):
            isolated = operator.isolate(lab)
            self._cause = replace(self._cause, operator=isolated.operator if isolated else None)
            return isolated
        if lab.bad.tree.text(_BISECTOR) is not None and not lab.budget.is_limited:
            lab.step("bisecting the compiler")
            self._cause = replace(self._cause, stage=stages.stage_of(self._compile))
        return None

    def _compile(self, probe: Probe) -> tuple[Effect, Outcome]:
        lab = self._lab
        reading = lab.bad.run(probe)
        if lab.is_like(reading, lab.bad, lab.good):
            return "flipped", reading.outcome
        return "unchanged" if lab.is_like(reading, lab.bad, lab.bad) else "broken", reading.outcome

    def _prove(self, isolated: operator.Isolated | None) -> bool:
        """Where a compiled operator differs by itself, a graft could only steer the script round it, unless the
        difference in its values is beside the point."""
        is_compiled = bool(isolated and isolated.is_compiled)
        if (
            isolated
            and is_compiled
            and (isolated.difference.what in ("ending", "message") or self._lab.budget.is_limited)
        ):
            return False
        found = python.prove(self._lab, thorough=not is_compiled)
        if not found.proof:
            self._note(*(() if is_compiled else found.notes))
            return False
        kept = None if is_compiled else self._cause.operator
        self._cause = replace(self._cause, functions=found.functions, proof=found.proof, operator=kept)
        return True


def with_commits(lab: Lab, cause: Cause, clone: Clone) -> Cause:
    notes = tuple(note for note in cause.notes if not note.startswith("No commit"))
    try:
        commits = history.find_commits(lab, cause, clone)
    except SetupError as error:
        return replace(cause, notes=(*notes, f"No commits were listed: {str(error).rstrip('.')}."))
    return replace(
        cause, commits=commits, notes=notes if commits else (*notes, "No commit between the two touches it.")
    )
