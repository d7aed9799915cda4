"""All that one build found out. The terminal's summary, the JSON and report.html are made from this alone."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

import msgspec

from treegen.driver.arguments import with_flags
from treegen.driver.integer_inputs import IntegerSavings
from treegen.driver.record import Record
from treegen.driver.sources import Opened
from treegen.emit import Code
from treegen.explain import importances
from treegen.model import Model, Rows, in_units
from treegen.train import Evaluation
from treegen.verification import Check, Report
from treegen.verification.measuring import MeasuredCost
from treegen.version import VERSION

if TYPE_CHECKING:
    from treegen.budget import Fit
    from treegen.deploy import Board
    from treegen.streams import Debouncing


@dataclass(frozen=True)
class Build:
    opened: Opened = field(repr=False)
    inputs: tuple[Path, ...]
    evaluation: Evaluation | None = None
    """On rows that the model was not fitted on."""
    fitted_on: str = ""
    """Empty where the model was trained elsewhere."""
    left_out: dict[str, str] = field(default_factory=dict)
    search: "Fit | None" = field(default=None, repr=False)
    window_advice: str | None = None
    """The `window` to try, where a table of raw samples was learnt from sample by sample."""
    familiar: float | None = None
    """The share of held-out windows that pass a stream's check of resemblance."""
    debouncing: "Debouncing | None" = None
    board: "Board | None" = None
    codes: tuple[Code, ...] = field(default=(), repr=False)
    checks: tuple[Check, ...] = ()
    costs: tuple[MeasuredCost, ...] = ()
    integer_savings: IntegerSavings | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def model(self) -> Model:
        return self.opened.model

    @property
    def rows(self) -> Rows | None:
        return self.opened.rows

    @cached_property
    def shown(self) -> Model:
        """The model as people read it: a stream's features are in their own units."""
        return in_units(self.model)[0]

    @cached_property
    def importances(self) -> dict[str, float]:
        """Of the features that are read, the greatest first."""
        shares = importances(self.shown)
        read = (self.shown.features[index].name for index in self.model.used_features)
        return {name: shares[name] for name in sorted(read, key=lambda name: -shares[name])}

    @property
    def never_read(self) -> list[str]:
        if stream := self.model.stream:
            read = {measure.channel for measure in stream.measures}
            read |= {measure.at for measure in stream.measures if measure.kind in ("agreement", "lead")}
            read |= {
                place
                for place, weight in enumerate(stream.trigger.weights if stream.trigger else ())
                if weight
            }
            return [channel.name for place, channel in enumerate(stream.channels) if place not in read]
        return [feature.name for feature in self.model.features if feature.name not in self.importances]

    @property
    def reference(self) -> str:
        """What the code was compared with."""
        return "Python with hard voting" if self.model.source.endswith("hard voting") else "Python"

    @property
    def chief_cost(self) -> MeasuredCost | None:
        """That on the chip that a budget was set for, or else on the first that ran."""
        ran = [cost for cost in self.costs if cost.mean is not None]
        budgeted = [cost for cost in ran if self.search and cost.target == self.search.budget.measured_on]
        return next(iter(budgeted + ran), None)

    @property
    def unfit(self) -> list[Check]:
        """The checks that found no room on the chip that was named."""
        return [own for own in self.checks if own.too_large and own.target == self.codes[0].plan.options.chip]

    @property
    def unchecked(self) -> list[Code]:
        """The files that have passed on no target."""
        passed = {check.language for check in self.checks if check.status == "passed"}
        return [code for code in self.codes if code.language not in passed]

    def record(self, origin: str | None) -> str:
        scores = {"evaluation": self.evaluation, "fitted_on": self.fitted_on, "left_out": self.left_out}
        return (
            Record(origin=origin, id=self.model.fingerprint, scores=scores)
            .with_code(self.model, self.codes)
            .text
        )

    def with_scores(self, record: Record | None) -> "Build":
        """Take over what training found, if the record is of this very model."""
        if not (record and record.id == self.model.fingerprint and record.scores.get("evaluation")):
            return self
        return replace(self, **record.scores | {"evaluation": _evaluation(record.scores["evaluation"])})

    def as_json(self) -> dict[str, Any]:
        model = self.model
        facts = {
            "version": VERSION,
            "inputs": self.inputs,
            "files": self.files,
            "model": {
                "id": f"{model.fingerprint:08X}",
                "source": model.source,
                "target": model.target,
                "classes": model.classes,
                "features": [{"name": feature.name, "type": feature.type} for feature in model.features],
                "trees": len(model.trees),
                "leaves": model.leaf_count,
                "depth": model.depth,
            },
            "evaluation": self.evaluation and self.evaluation.as_json(),
            "fitted_on": self.fitted_on or None,
            "importances": self.importances,
            "never_read": self.never_read,
            "left_out": self.left_out,
            "search": self.search and self.search.as_json(),
            "stream": self._stream_json(),
            "window_advice": self.window_advice,
            "notes": [with_flags(line) for line in self.notes],
        }
        if not self.codes:
            return facts
        return facts | {
            "code": [
                {"file": code.filename, "language": code.language}
                | asdict(code.plan.options)
                | {"layout": code.plan.layout, "inputs": "array" if code.plan.inputs.is_array else "struct"}
                for code in self.codes
            ],
            "board": self.board and {key: getattr(self.board, key) for key in ("id", "name", "flash", "ram")},
            "hard_voting": self.opened.hard_voting,
            "verification": Report(self.checks).as_json(),
            "unchecked": [code.filename for code in self.unchecked],
            "simulated_costs": self.costs,
            "narrowing": self.integer_savings,
        }

    def _stream_json(self) -> dict[str, Any] | None:
        if not (stream := self.model.stream):
            return None
        shape = {name: getattr(stream, name) for name in ("window", "hop", "rate", "channels")}
        return shape | {
            "trigger": bool(stream.trigger),
            "familiar": self.familiar,
            "debounce": self.debouncing,
        }


def _evaluation(saved: dict[str, Any]) -> Any:
    kind = next(each for each in get_args(Evaluation) if each.task == saved["task"])
    values = saved | {"comparison": saved["comparison"] and _evaluation(saved["comparison"])}
    types = get_type_hints(kind) | {"comparison": Any}
    return kind(**{name: msgspec.convert(value, types[name]) for name, value in values.items()})
