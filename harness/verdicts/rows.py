"""Puts a row of the report together."""

from msgspec.structs import replace

from harness.values.axis import Axis
from harness.values.builds import Build
from harness.values.observation import EnvironmentInfo
from harness.values.question import Question
from harness.values.results import Cell, Row, Transition
from harness.verdicts import (
    answers,
    commands,
    doubts,
    other_changes,
    other_errors,
    owners,
    pins,
    relevance,
    story,
    streams,
    symptom_words,
    undecided,
    unmatched,
    unsteady,
    upstream,
    vectors,
)
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History, judge
from harness.verdicts.notes import notes
from harness.verdicts.reporter import judge_row
from harness.verdicts.transitions import transition


def row(evidence: Evidence, axis: Axis) -> Row:
    question, history = evidence.question, judge_row(evidence, axis)

    def show(judged: Judged) -> Cell:
        return _cell(question, judged, broken=bool(history.broken))

    def changes(within: History, edges: answers.Attributed, held: str = "") -> list[Transition]:
        return [transition(evidence, within, edge, found, show, held) for edge, found in edges]

    cells, edges = tuple(map(show, history.cells)), _attributed(evidence, history)
    anything = judge(evidence, history.axis, any_change=True) if history.hunting and not history.broken else history
    sentences = [*_opening(evidence, history, anything, edges), doubts.new_defaults(evidence, history)]
    sentences += [relevance.before_the_oldest(evidence, history), relevance.may_need_a_debug_build(evidence, history)]
    sentences.append(relevance.may_need_their_processor(evidence, history))
    transitions = changes(history, edges)
    if held := _held(evidence, history, edges):
        words, still = held
        hidden = _attributed(evidence, still)
        told = answers.for_the_rest(evidence, still, hidden)
        sentences.append(f"{words}: {told[0].lower()}{told[1:]}")
        transitions += changes(still, hidden, words)
    if in_doubt := [story.where(*edge) for edge, _ in edges if streams.may_differ(evidence, history, edge)]:
        which = "a change" if len(in_doubt) == len(edges) else f"the change {story.listed(in_doubt)}"
        sentences.append(streams.in_words(which))
    if question.repro.whole_graph and any(not after.bad for (_, after), _ in edges):
        sentences.append(
            "That is with fullgraph=True added, under which torch may trace more: without it the graph may still break."
        )
    others = [(edge, owners.attribute(evidence, anything, edge)) for edge in other_changes.edges(history, anything)]
    sentences += [other_changes.in_words(evidence, history, anything, others), doubts.fidelity(cells)]
    sentences += [
        vectors.in_words(history),
        *question.repro.caveats,
        relevance.maybe_in_the_docs(evidence, history),
        _other_axes(question, transitions),
        pins.for_row(history, question.subject) if _is_a_command(question) else "",
    ]
    if question.varied:
        sentences.insert(0, f"Across releases of {question.subject}, with torch {question.varied.build.id}:")
    reported = () if question.repro.variant or question.varied else question.repro.header.reported
    return Row(
        repro=question.repro,
        device="simulated" if any(cell.device == "simulated" for cell in cells) else evidence.modes[0].device,
        status=answers.status(history),
        answer=" ".join(filter(None, sentences)),
        cells=cells,
        transitions=tuple(transitions),
        reported=tuple(map(upstream.in_words, reported)),
        disagreements=tuple(upstream.disagreements(reported, history)),
        notes=tuple(notes(evidence, history, commands.command(question, "bisect", "--device", "cuda"))),
        command=commands.for_row(question),
        pasted_command="" if question.repro.project else commands.for_pasted_script(question, history),
        symptom=symptom_words.check(evidence, history),
        other_changes=tuple(changes(anything, others)),
        directed=story.is_directed(history),
        excused=_is_excused(history, edges),
    )


def _attributed(evidence: Evidence, history: History) -> answers.Attributed:
    return [] if history.broken else [(edge, owners.attribute(evidence, history, edge)) for edge in history.edges]


def _opening(evidence: Evidence, history: History, anything: History, edges: answers.Attributed) -> list[str]:
    """No run repeats a paste of uninitialised memory, so the releases whose output varies come first."""
    if not unmatched.is_unmatched_output(evidence, history):
        return [_answer(evidence, history, edges)]
    varying = unsteady.in_words(evidence, anything)
    if unsteady.has_the_reported(evidence, anything):
        return [varying, "The reported release is among those that vary, which is why no run repeats the paste."]
    return [varying, _answer(evidence, history, edges)]


def _answer(evidence: Evidence, history: History, edges: answers.Attributed) -> str:
    found = _what_was_found(evidence, history, edges)
    if of_the_docs := relevance.in_the_docs(evidence, history):
        return f"{of_the_docs} As for its script: {found}"
    if evidence.traits.idle and answers.status(history) == "never":
        return f"No answer: the script {evidence.traits.idle}, so it can't rule a bug out. {found}"
    if evidence.traits.only_numpy and answers.status(history) == "always":
        return f"No answer: the script uses only numpy, so its failure is not torch's. {found}"
    if evidence.question.repro.missing_step and not (history.seen or history.edges or history.broken):
        step = evidence.question.repro.missing_step
        return f"No answer: the report's bug is in {step}, which the script never calls. {found}"
    if removal := undecided.only_a_removal(history):
        return removal
    if relevance.may_need_a_sanitizer(evidence, history):
        return f"No answer: the report's fault was found by a sanitizer, and a wheel may not show it. {found}"
    outlasted = undecided.outlasted(history)
    if not (history.too_slow_to_search or outlasted) and (stopped := relevance.stopped_at_a_limit(evidence, history)):
        return f"{stopped} Of the other releases: {found}"
    if history.too_slow_to_search and len(history.cells) < len(history.axis.columns):
        found += " The script is too slow for the limit, so not all was searched: shorten it, or raise --timeout."
    return found + outlasted


def _what_was_found(evidence: Evidence, history: History, edges: answers.Attributed) -> str:
    is_beside_the_point = history.broken or unsteady.has_the_reported(evidence, history)
    first = "" if is_beside_the_point else symptom_words.not_shown(evidence, history)
    ran = [cell for cell in history.cells if cell.shown.ran]
    if ran and not history.releases and not any(cell.shown.clean for cell in ran):
        first = ""  # a script that never got that far says nothing of the symptom
    if first and not history.seen and ran:
        unknown = undecided.raised(history)
        check = other_errors.check_for_an_unseen_crash(evidence, history)
        unknown += check or undecided.before_all_that_ran(evidence, history)
        return first + unmatched.not_ruled_out(evidence, history) + unknown
    found = answers.answer(evidence, history, edges)
    if untied := relevance.fixed_only_here(evidence, history):
        return f"{untied} {found}"
    if not (first and history.seen):
        return relevance.shows_where_it_worked(evidence, history) + found
    doubt = relevance.only_a_class(evidence)
    if evidence.question.symptom and not doubt:
        doubt = relevance.apart_from_the_report(evidence, history)
    return f"{first} {'' if history.by_output else 'Elsewhere: '}{found}{doubt}"


def _held(evidence: Evidence, history: History, edges: answers.Attributed) -> tuple[str, History] | None:
    """The rest of the search, where it was made with another package's change kept out of the way."""
    for edge, found in edges:
        if found.owner and (axis := owners.held_still(evidence.workload, history, edge, found)):
            still = judge(evidence, axis)
            version = (
                "below " + found.differs["python"][1]
                if found.owner == "python"
                else "at " + found.differs[found.owner][0]
            )
            return (f"With {found.owner} held {version}", still) if still.cells[1:] else None
    return None


def _other_axes(question: Question, transitions: list[Transition]) -> str:
    """For each package that is to blame, the command that finds its release."""
    blamed = {edge.owner: edge.after.build.id for edge in transitions if edge.owner in edge.differs}
    return " ".join(
        f"To find the release of {owner}: `{commands.for_package(question, str(owner), build)}`"
        for owner, build in blamed.items()
    )


def _is_a_command(question: Question) -> bool:
    return bool(question.repro.project and not question.repro.project.pytest)


def _is_excused(history: History, edges: answers.Attributed) -> bool:
    if not edges:
        return False
    (before, after), found = edges[-1]
    return after.bad and not before.bad and (not found.may_be_own or story.is_removal(history, after))


def _cell(question: Question, judged: Judged, *, broken: bool) -> Cell:
    observation, build = judged.shown.observation, judged.column.build
    signature = judged.failures[0].signature if judged.failures else None
    where = ["--torch", build.id, "--device", judged.mode.device]
    if question.varied:
        where += ["--package", question.subject, "--versions", judged.column.release]
    elif question.repro.variant:
        where += ["--variant", question.repro.variant]
    disowned = broken and judged.bad  # the script's own mistake is not a failure of torch
    return Cell(
        build=_as_run(build, observation.info),
        verdict="inconclusive" if disowned else judged.verdict,
        device=judged.mode.device,
        fidelity=judged.shown.fidelity,
        signature=None if disowned else signature,
        reason=f"the script itself is broken: {signature}" if disowned else judged.reason,
        runs=sum(run.ran for run in judged.runs),
        failures=len(judged.runs) if judged.verdict == "fail" and judged.shown.clean else len(judged.failures),
        outcome=observation.outcome,
        info=observation.info,
        findings=tuple(event for event in judged.shown.outcome.events if event.event == "finding"),
        command=commands.command(question, "bisect" if question.varied else "run", *where),
        release=judged.column.release,
        environment=judged.column.environment,
    )


def _as_run(build: Build, info: EnvironmentInfo | None) -> Build:
    """The build with the package that ran, which is not its usual one on another Python."""
    ran = (package for package in build.packages if info and info.python.startswith(f"{package.python}."))
    return replace(build, package=next(ran, build.package))
