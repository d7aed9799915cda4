"""How Rust spells the things that its templates mention."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from treegen.emit.literals import comment, doc, rust_type
from treegen.emit.syntax import Syntax
from treegen.layouts import EntryPoint
from treegen.layouts.branches import Branches
from treegen.layouts.conditions import CategoryTest, LimitTest
from treegen.layouts.parts import Signature
from treegen.loops import RustPrinter


class RustSyntax(Syntax):
    comment_form = " // {}"

    @property
    def sample(self) -> str:
        return "x"

    @property
    def sample_type(self) -> str:
        inputs = self.plan.inputs
        return f"[{rust_type(inputs.types[0])}; FEATURE_COUNT]" if inputs.is_array else "Features"

    @property
    def output_count(self) -> str:
        return "CLASS_COUNT" if self.model.is_classifier else "OUTPUT_COUNT"

    def public(self, name: str) -> str:
        return self.entry_name(name)

    def private(self, name: str) -> str:
        return name

    def macro(self, name: str) -> str:
        return name

    def input(self, feature: int) -> str:
        return f"x[{feature}]" if self.plan.inputs.is_array else f"x.{self.names.fields[feature]}"

    def prepared(self, feature: int) -> str:
        return f"prepared.{self.names.fields[feature]}"

    def category(self, feature: int, code: int) -> str:
        return f"{self.names.category_types[feature]}::{self.names.categories[feature][code]}"

    def category_of(self, feature: int) -> str:
        code = f"u16::try_from(i64::from(x[{feature}])).unwrap_or(0)"
        return {
            "plain": self.input(feature),
            "cast": f"{self.names.category_types[feature]}::from_code({code})",
            "decoded": f"category_{feature}(x)",
        }[self.plan.inputs.access(feature)]

    def pattern(self, test: CategoryTest) -> str:
        return " | ".join(self.category(test.feature, code) for code in test.codes)

    def _category_test(self, test: CategoryTest) -> str:
        if test.negated or len(test.codes) == 1:
            return super()._category_test(test)
        return f"matches!({self.category_of(test.feature)}, {self.pattern(test)})"

    def label(self, index: int) -> str:
        return f"Class::{self.names.classes[index]}"

    def cast(self, value: str, dtype: str) -> str:
        return f"{value} as {rust_type(dtype)}"

    def is_nan(self, value: str, method: str) -> str:
        return f"{value}.is_nan()" if self.is_plain else f"{method}({value})"

    @cached_property
    def printer(self) -> RustPrinter:
        return RustPrinter(self.spellings)

    def call(self, signature: Signature, *others: str) -> str:
        passed = ["x" if part == "sample" else "&prepared" for part in signature.reads]
        return f"{signature.name}({', '.join(passed + ['&mut sums'] * signature.adds + list(others))})"

    def increase(self, score: int, amount: str) -> str:
        return f"add(sums, {score}, {amount});" if self.plan.adds_by_call else f"sums[{score}] += {amount};"

    def answer(self, routine: Any, found: str) -> str:
        """Spell what a table or a lookup returns for the u32 that it found."""
        signature = routine.signature
        if signature.returns == "value":
            start = f"0x{routine.lowest_answer:08X} + " if routine.lowest_answer else ""
            return f"f32::from_bits({start}{found})"
        if signature.returns == "class":
            return f"Class::at({found} as usize)"
        return found if signature.type == "uint32" else self.cast(found, signature.type)

    # Types.

    def in_memory_order(self, sizes: Mapping[int, int]) -> list[int]:
        """Order a struct's fields, given how many values each holds.

        On AVR, LLVM before 20 misreads a 16-bit word that starts 63 bytes in. With the widest fields
        first, none starts at an odd place.
        """
        return (
            sorted(sizes, key=lambda index: -sizes[index]) if self.plan.options.traits.is_8_bit else [*sizes]
        )

    @property
    def feature_order(self) -> list[int]:
        sizes = (
            f.code_count if f.is_category else 256 ** np.dtype(f.type).itemsize for f in self.model.features
        )
        return self.in_memory_order(dict(enumerate(sizes)))

    @property
    def prepared_order(self) -> list[int]:
        prepared = self.ensemble.prepared
        return self.in_memory_order(
            {index: 256 ** np.dtype(prepared[index].type).itemsize for index in prepared}
        )

    # Functions.

    def entry(self, entry: EntryPoint, *lints: str, reads_input: bool = True) -> str:
        target = f": {doc(self.model.target)}" if self.model.target and not self.model.is_classifier else ""
        returned = {"class": "Class", "float": "f32", "floats": f"[f32; {self.output_count}]", "rule": "u32"}
        parameter = f"{'x' if reads_input else '_'}: &{self.sample_type}"
        lines = [
            f"/// Returns {entry.noun}{target if entry.gives_outputs else ''}.",
            "#[must_use]",
            f"#[allow({', '.join(['dead_code', *lints])})]",
            f"pub fn {self.public(entry.name)}({parameter}) -> {returned[entry.gives]} {{",
        ]
        return "\n".join(lines)

    def head(
        self, signature: Signature, reads_input: bool = True, *lints: str, others: Sequence[str] = ()
    ) -> str:
        if signature.is_public:
            entry = next(own for own in self.plan.entry_points if own.name == signature.name)
            return self.entry(entry, *lints, reads_input=reads_input)
        taken = {
            "sample": f"{'x' if reads_input else '_'}: &{self.sample_type}",
            "prepared": "prepared: &Prepared",
        }
        parameters = [taken[part] for part in signature.reads] + ["sums: &mut Sums"] * signature.adds
        # For AVR, LLVM can lose a carry in adding an inlined tree's constants.
        stays_apart = signature.stays_apart or self.plan.options.traits.is_8_bit
        lines = [
            f"/// {comment(signature.purpose)}" if signature.purpose else "",
            "#[inline(never)]" if stays_apart else "",
            f"#[allow({', '.join(lints)})]" if lints else "",
            f"fn {signature.name}({', '.join([*parameters, *others])}){self._returned(signature)} {{",
        ]
        return "\n".join(filter(None, lines))

    def lints(self, routine: Branches) -> list[str]:
        """A model's numbers and shape are what they are, whatever Clippy makes of them."""
        tests = [line.test for line in routine.lines if isinstance(line.test, LimitTest)]
        has_floats = routine.signature.returns == "value" or any(map(routine.reads_float, tests))
        ends_idly = any(line.is_last and line.action and not line.action.additions for line in routine.lines)
        applies = {
            "absurd_extreme_comparisons": not all(map(routine.reads_float, tests)),
            "approx_constant": has_floats,
            "excessive_precision": has_floats,
            "needless_return": routine.signature.returns == "nothing" and ends_idly,
            "single_match": any(line.kind == "pass" for line in routine.lines),
        }
        return [f"clippy::{lint}" for lint, is_needed in applies.items() if is_needed]

    @property
    def fpu_condition(self) -> str:
        """When floats are compared in hardware, if ever. In C, integers are quicker with GCC."""
        traits = self.plan.options.traits
        if not (traits.may_have_fpu and self.plan.ways.keys() & {"fast", "small", "present"}):
            return ""
        return (
            'target_arch = "arm"'
            if traits.has_fpu
            else 'any(target_feature = "sse2", target_feature = "neon")'
        )

    def _returned(self, signature: Signature) -> str:
        if signature.returns == "category":
            return f" -> {self.names.category_types[signature.feature]}"
        fixed = {"class": " -> Class", "value": " -> f32", "flag": " -> bool", "nothing": ""}
        return fixed.get(signature.returns, f" -> {rust_type(signature.type)}")
