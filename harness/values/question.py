"""What the user asked."""

from typing import Literal

from msgspec import Struct

from harness.values.axis import Varied
from harness.values.devices import DeviceIds
from harness.values.repro import DeviceChoice, Repro, Symptom

REPORTED_RATIO = 2.0  # the step that is hunted in a report about speed or memory


class Question(Struct, frozen=True, omit_defaults=True):
    """One row, and all that is needed to judge its observations."""

    repro: Repro
    devices: DeviceIds
    device: DeviceChoice = "auto"
    expect: str | None = None
    bad: str | None = None
    good: str | None = None
    slower_than: float | None = None
    measure: Literal["time", "printed"] | None = None
    full: bool = False
    sandbox: bool = False
    flags: tuple[str, ...] = ()  # those that a command needs to repeat this; never a path or an address
    larger_than: float | None = None
    varied: Varied | None = None

    @property
    def subject(self) -> str:
        """Whose releases are compared."""
        return self.varied.package if self.varied else "torch"

    @property
    def ratio(self) -> float | None:
        """The rise in time or memory that is hunted, if one is."""
        return self.slower_than or self.larger_than

    @property
    def pattern(self) -> str | None:
        return self.expect or self.repro.header.expect

    @property
    def symptom(self) -> Symptom | None:
        """The bug to follow, unless a regex or a ratio says what to hunt."""
        return None if self.expect or self.ratio else self.repro.header.stated_symptom

    @property
    def reported_release(self) -> str | None:
        return self.bad or self.repro.header.bad

    @property
    def good_release(self) -> str | None:
        return self.good or self.repro.header.good
