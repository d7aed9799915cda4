"""What was checked where, and how it went."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, TypeAlias

from treegen.chips import with_install
from treegen.emit import BACKENDS
from treegen.errors import CheckError
from treegen.targets import Language
from treegen.verification.comparison import Mismatch

Status: TypeAlias = Literal["passed", "failed", "not run", "compiled"]
""""compiled" is for a chip that has no simulator: the code built without a warning, and was not run."""


@dataclass(frozen=True)
class Check:
    """One language on one target."""

    language: Language
    target: str
    status: Status
    data_rows: int = 0
    edge_rows: int = 0
    is_sample: bool = False
    """Whether these rows were drawn from more, because the model or the data is very large."""
    near_ties: int = 0
    mismatch_count: int = 0
    mismatches: tuple[Mismatch, ...] = ()
    reason: str = ""
    """Why it failed or was not run."""
    install: str = ""
    """The command that would let it run."""
    too_large: bool = False
    """Whether it was not run because it does not fit the chip."""

    @property
    def title(self) -> str:
        return f"{BACKENDS[self.language].title} on {self.target}"

    @property
    def detail(self) -> str:
        """One phrase on the rows that passed, or all that is known of what went wrong."""
        if self.status != "passed":
            return "\n\n".join([with_install(self.reason, self.install), *map(str, self.mismatches)])
        data = f"{self.data_rows:,} data rows and " if self.data_rows else ""
        ties = f", {self.near_ties:,} of them near-ties that went the other way" if self.near_ties else ""
        return f"{data}{self.edge_rows:,} edge rows{' (a sample)' if self.is_sample else ''}{ties}"

    def __str__(self) -> str:
        return f"{self.title}: {self.status}{', ' if self.status == 'passed' else '. '}{self.detail}"


@dataclass(frozen=True, repr=False)
class Report:
    checks: tuple[Check, ...]

    @property
    def failed(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.status == "failed")

    @property
    def not_run(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.status == "not run")

    @property
    def passed(self) -> bool:
        """Whether code ran, and every check that can be made was made and held."""
        return any(check.status == "passed" for check in self.checks) and not (self.failed or self.not_run)

    def advising(self, advice: str) -> "Report":
        """Add advice to each check that gave wrong answers."""
        advised = (replace(c, reason=f"{c.reason} {advice}") if c.mismatch_count else c for c in self.checks)
        return Report(tuple(advised))

    def require(self, optional: Collection[str] = ()) -> "Report":
        """Raise CheckError if a check failed, or one was not run whose language is not optional."""
        if self.failed:
            first, *others = self.failed
            also = f"\n\nAlso failed: {', '.join(check.title for check in others)}." if others else ""
            raise CheckError(f"{first}{also}")
        if missing := [check for check in self.not_run if check.language not in optional]:
            raise CheckError("\n".join(map(str, missing)))
        return self

    def as_json(self) -> dict[str, Any]:
        return {"passed": self.passed, "checks": [asdict(check) for check in self.checks]}

    def __repr__(self) -> str:
        return "\n".join(map(str, self.checks))
