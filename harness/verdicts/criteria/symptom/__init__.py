"""A cell fails where the symptom of the report shows, and passes where the script got past the place of it."""

from harness.values.axis import Axis
from harness.values.repro import Symptom
from harness.verdicts import shortage
from harness.verdicts.criteria.symptom.base import BySymptom
from harness.verdicts.criteria.symptom.errors import ByCrash, ByException, ByMissingError, ByShortage
from harness.verdicts.criteria.symptom.printed import ByOutput, ByWarning
from harness.verdicts.evidence import Evidence

_KINDS = {
    "exception": ByException,
    "crash": ByCrash,
    "hang": ByCrash,
    "no error": ByMissingError,
    "warning": ByWarning,
    "output": ByOutput,
}


def by_symptom(evidence: Evidence, axis: Axis, symptom: Symptom) -> BySymptom:
    criterion = (ByShortage if shortage.is_the_symptom(symptom) else _KINDS[symptom.kind])(evidence, axis, symptom)
    if isinstance(criterion, ByOutput):
        criterion = criterion.turned_round() or criterion
    return criterion.through_handlers()
