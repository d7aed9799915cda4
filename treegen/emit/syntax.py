"""The expressions that templates put into their statements, as far as every language builds them alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from treegen.emit.literals import Literals, comment
from treegen.emit.names import Names
from treegen.layouts import Plan
from treegen.layouts.branches import Branches, LeafAction, Line
from treegen.layouts.conditions import PREDICATES, WAYS, CategoryTest, Condition, LimitTest, MissingTest
from treegen.layouts.ensemble import Ensemble, Term
from treegen.layouts.parts import Signature
from treegen.model import Model

_MOST_TESTS_IN_A_LINE = 3
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Syntax(ABC):
    plan: Plan
    name: str
    names: Names
    literals: Literals

    comment_form: ClassVar[str]

    # What each language says in its own way.

    @property
    @abstractmethod
    def sample(self) -> str:
        """The name of the parameter that holds the features."""

    @abstractmethod
    def private(self, name: str) -> str: ...
    @abstractmethod
    def input(self, feature: int) -> str: ...
    @abstractmethod
    def prepared(self, feature: int) -> str: ...
    @abstractmethod
    def category(self, feature: int, code: int) -> str: ...
    @abstractmethod
    def category_of(self, feature: int) -> str: ...
    @abstractmethod
    def label(self, index: int) -> str: ...
    @abstractmethod
    def cast(self, value: str, dtype: str) -> str: ...
    @abstractmethod
    def call(self, signature: Signature, *others: str) -> str: ...
    @abstractmethod
    def is_nan(self, value: str, method: str) -> str: ...
    @abstractmethod
    def macro(self, name: str) -> str:
        """Name a predicate or a hint."""

    def number(self, value: float) -> str:
        return self.literals.real(value)

    def bracketed(self, comparison: str) -> str:
        """Make a comparison fit to stand beside `&&` or `||`."""
        return comparison

    # The interface.

    @property
    def model(self) -> Model:
        return self.plan.model

    def entry_name(self, name: str) -> str:
        """A stream takes the plain names, so the trees' own functions say what they read."""
        is_taken = self.plan.stream and any(own.name == name for own in self.plan.entry_points)
        return f"{name}_from_features" if is_taken else name

    @property
    def is_plain(self) -> bool:
        return self.plan.options.is_plain

    @property
    def array_legend(self) -> list[str]:
        """Say what each place of an array holds, unless all are unnamed numbers."""
        inputs = self.plan.inputs
        if not (inputs.is_array and (self.model.named or inputs.are_special)):
            return []
        notes = (
            filter(None, [f.name, remark])
            for f, remark in zip(inputs.features, self.plan.remarks, strict=True)
        )
        return [f"x[{index}]  {comment(': '.join(note))}" for index, note in enumerate(notes)]

    @property
    def spellings(self) -> dict[str, str]:
        """What a table's walker calls the sample and its parts."""
        parts = {"sample": self.sample}
        for index in self.model.used_features:
            parts |= {f"input_{index}": self.input(index), f"category_{index}": self.category_of(index)}
        return parts

    # Trees.

    @cached_property
    def sole_way(self) -> str:
        """If every test compares floats in one way, none need name it."""
        return self.private(*self.plan.ways) if len(self.plan.ways) == 1 else ""

    @property
    def predicates(self) -> list[tuple[str, bool, str]]:
        """Each in use, whether it negates a way, and that way's `is_above`. NaN fails every way."""
        return [
            (self.macro(name), name.endswith("missing"), "true" if is_above else "false")
            for name, is_above in zip(PREDICATES, (False, True, True, False), strict=True)
            if name in self.plan.calls
        ]

    def condition(self, line: Line, routine: Branches) -> str:
        assert line.test
        test = self._test(line.test, routine)
        return f"{self.macro(line.hint)}({test})" if line.hint else test

    def remark(self, line: Line) -> str:
        test = line.test
        words = test.remark(self.model.features[test.feature]) if isinstance(test, LimitTest) else ""
        return self.comment_form.format(comment(words)) if words else ""

    def result(self, action: LeafAction, signature: Signature) -> str:
        """Spell what a leaf returns."""
        if action.part:
            return self.call(action.part.signature)
        if (answer := action.answer) is None:
            return f"{self.private('vote')}({self.sample})"
        match signature.returns:
            case "class":
                return self.label(int(answer))
            case "value":
                return self.number(answer)
            case "category":
                return self.category(signature.feature, int(answer))
            case "flag":
                return "true" if answer else "false"
            case "number":
                return self.literals.integer(answer, signature.type)
        return ""

    def _test(self, test: Condition, routine: Branches) -> str:
        if isinstance(test, CategoryTest):
            return self._category_test(test)
        index, feature = test.feature, routine.features[test.feature]
        is_prepared = index in routine.prepared
        value = self.prepared(index) if is_prepared else self.input(index)
        if isinstance(test, MissingTest):
            if is_prepared:
                return f"{value} {'<' if test.is_missing else '>='} 0"
            return "!" * (not test.is_missing) + self._is_missing(index, routine, test.method)
        if test.way == "bin":
            dtype = f"uint{self.ensemble.prepared[index].type.removeprefix('int')}"
            value, dtype = (self.cast(value, dtype), dtype) if test.missing_is_high else (value, "int32")
            return f"{value} {self._operator_and_limit(test._replace(limit=test.bin), dtype)}"

        has_marker = bool(feature.missing and test.missing)
        if test.way in WAYS:
            predicate = (test._replace(missing=None) if has_marker else test).predicate
            way = "" if self.sole_way else f", {self.private(test.way)}"
            whole = part = f"{self.macro(predicate)}({value}, {self.number(test.limit)}{way})"
        else:
            whole = f"{value} {self._operator_and_limit(test, feature.type)}"
            part = self.bracketed(whole)
        if test.missing == "passes" and (has_marker or test.way not in WAYS):
            return f"{part} || {self._is_missing(index, routine)}"
        return f"{part} && !{self._is_missing(index, routine)}" if has_marker else whole

    def _operator_and_limit(self, test: LimitTest, dtype: str) -> str:
        if test.limit == -math.inf:  # C has no literal for it
            return f"{'>=' if test.is_above else '<'} {self.number(-_LARGEST_FLOAT)}"
        limit = self.number(test.limit) if dtype == "float32" else self.literals.integer(test.limit, dtype)
        return f"> {limit}" if test.is_above else self.at_most(limit)

    def at_most(self, limit: str) -> str:
        """Linters take `<= 0U` for a mistake."""
        return f"== {limit}" if limit == "0U" else f"<= {limit}"

    def _is_missing(self, index: int, routine: Branches, method: str = "is_nan") -> str:
        if routine.features[index].missing:
            return f"{self.private(f'missing_{index}')}({self.sample})"
        return self.is_nan(self.input(index), method)

    def _category_test(self, test: CategoryTest) -> str:
        sign, joint = ("!=", " &&") if test.negated else ("==", " ||")
        value = self.category_of(test.feature)
        tests = [f"{value} {sign} {self.category(test.feature, code)}" for code in test.codes]
        joint += "\n    " if len(tests) > _MOST_TESTS_IN_A_LINE else " "
        return joint.join(map(self.bracketed, tests)) if tests[1:] else tests[0]

    # Ensembles.

    @property
    def ensemble(self) -> Ensemble:
        assert self.plan.program.ensemble
        return self.plan.program.ensemble

    @property
    def scale(self) -> Sequence[str]:
        """Say what the sums stand for, a sentence a line."""
        units = [
            f"{unit:.7g}" if unit % 1 or abs(unit) > 2**53 else f"{unit:.0f}" for unit in self.ensemble.units
        ]
        if self.ensemble.has_shares:
            use = (
                "to give the second class all or part of"
                if self.ensemble.total
                else "to share among the classes"
            )
            return [f"Each tree has one vote {use}. A whole vote counts as {units[0]}."]
        scale = units[0] if len(set(units)) == 1 else f"{', '.join(units)}, in turn"
        return [
            f"A sum is a score in whole numbers: a score of 1 counts as {scale}.",
            "Each tree's lowest leaf is already in the sums' starting values, so a leaf adds only the rest.",
        ]

    def amount(self, value: float) -> str:
        """Spell a constant on the scale of the sums."""
        return self.literals.integer(value, self.ensemble.type)

    def worth(self, amount: float, score: int) -> str:
        """Say in a comment what such a constant stands for."""
        unit = self.ensemble.units[score]
        return self.comment_form.format(f"{amount / unit:.6g}") if amount and unit != 1 else ""

    def result_worth(self, answer: float | None, routine: Branches) -> str:
        is_amount = routine.signature.returns == "number" and routine.signature.name.startswith("tree_")
        return self.worth(answer, routine.tree.first_score) if is_amount and answer else ""

    def term(self, term: Term, is_nested: bool = False) -> str:
        """Call a tree, giving any amount the type of the sums. A nested call already holds a reference."""
        signature = term.routine.signature
        if signature.may_stop:
            return self.call(signature, "true" if term.exit else "false")
        is_other_type = term.form == "amount" and signature.type != self.ensemble.type
        call = self.call(signature).replace("&", "") if is_nested else self.call(signature)
        return self.cast(call, self.ensemble.type) if is_other_type else call

    def output(self, total: str, score: int = 0) -> str:
        """Apply the model's link to a sum."""
        link, one = self.model.link, self.number(1)
        if self.ensemble.power:
            power = self.power(total)
            return (
                f"{one} / ({one} + {power})" if link == "sigmoid" else "-" * (link == "negative_exp") + power
            )
        exponent, denominator = self.ensemble.scalings[score]
        value = f"{self.private('scaled')}({total}, {exponent})"
        if self.ensemble.casts_to_float:
            value = self.cast(total, "float32") + (f" * {self.number(2.0**exponent)}" if exponent else "")
            value = self.bracketed(value) if exponent and denominator != 1 else value
        value += f" / {self.number(denominator)}" if denominator != 1 else ""
        return f"{self.private('signed_square')}({value})" if link == "signed_square" else value

    def power(self, total: str) -> str:
        wide = total if self.ensemble.type == "int64" else self.cast(total, "int64")
        return f"{self.private('power')}({wide})"
