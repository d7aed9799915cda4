"""How C and C++ each spell the things that their shared templates mention."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from treegen.emit.literals import c_type, code_labels, comment
from treegen.emit.syntax import Syntax
from treegen.layouts import EntryPoint
from treegen.layouts.conditions import WAYS
from treegen.layouts.parts import Array, Signature, narrowest
from treegen.loops import CPrinter

_SUPPORT = {
    **dict.fromkeys(WAYS, "int {}(const float *x, float limit, bool is_above)"),
    "integer": "int {}(const int32_t *x, float limit, bool is_above)",
    "is_nan": "bool {}(const float *x)",
    "is_extreme": "bool {}(const float *x)",
    "is_unusual": "bool {}(const float *x)",
    "magnitude": "int32_t {}(const float *x)",
    "load": "uint32_t {}(const float *x)",
    "from_bits": "float {}(uint32_t bits)",
    "power": "float {}(int64_t sum)",
    "scaled": "float {}({Sum} sum, int exponent)",
    "signed_square": "float {}(float x)",
}
"""The fixed functions, which are declared ahead of the trees and defined after them.

A way gives an int: over a bool, avr-gcc 5.4's code takes up to twice as long, and Clang's a little longer.
"""

_HINTS = {
    "LIKELY(test)": "{P}_GNU((__builtin_expect(test, 1) != 0), (test))",
    "UNLIKELY(test)": "{P}_GNU((__builtin_expect(test, 0) != 0), (test))",
    "LATE(bits)": '{P}_GNU((__extension__({{ __asm__ volatile(""); }}), bits), bits) /* on one branch */',
    "INLINE": "static inline {P}_GNU(__attribute__((always_inline)), )",
    "APART": "static {P}_GNU(__attribute__((noinline)), )",
    "SELDOM": "static {P}_GNU(__attribute__((noinline, cold)), )",
    "SETTLE(sums)": '{P}_GNU(__asm__("" : : "r"(sums) : "memory"), (void)0) /* or GCC fills the stack */',
    "FORGET(object)": '{P}_GNU(__asm__("" : "+m"(object)), (void)0) /* or GCC would copy the trees */',
}
_PROGMEM = "defined(__AVR__) && !defined(__AVR_PM_BASE_ADDRESS__)"
_LEFT_TO_THE_COMPILER = ("from_bits", "power", "scaled", "signed_square")
_FLASH_UNITS = {1: "byte", 2: "word", 4: "dword"}


class Enum(NamedTuple):
    name: str
    title: str
    type: str
    members: Sequence[tuple[str, object]]
    """Each constant, with its label."""


class CSyntax(Syntax):
    comment_form = " /* {} */"
    is_cpp: ClassVar[bool] = False

    @cached_property
    def P(self) -> str:
        """What every macro's name starts with."""
        return self.name.upper()

    def public(self, name: str) -> str:
        return f"{self.name}_{self.entry_name(name)}"

    def type_name(self, name: str) -> str:
        return f"{self.name}_{name}"

    def constant(self, name: str) -> str:
        return f"{self.P}_{name.upper()}"

    def private(self, name: str) -> str:
        return f"{self.name}_{name}"

    def macro(self, name: str) -> str:
        return f"{self.P}_{name.upper()}"

    @property
    def sample(self) -> str:
        return "x" if self.plan.inputs.is_array else "in"

    @property
    def parameter(self) -> str:
        if self.plan.inputs.is_array:
            return f"const {c_type(self.plan.inputs.types[0])} x[{self.constant('feature_count')}]"
        return f"const {self.type_name('features')} {'&' if self.is_cpp else '*'}in"

    @property
    def output_count(self) -> str:
        return self.constant("class_count" if self.model.is_classifier else "output_count")

    def input(self, feature: int) -> str:
        if self.plan.inputs.is_array:
            return f"x[{feature}]"
        return f"in{'.' if self.is_cpp else '->'}{self.names.fields[feature]}"

    def prepared(self, feature: int) -> str:
        return f"prepared->{self.names.fields[feature]}"

    def category(self, feature: int, code: int) -> str:
        return self.names.categories[feature][code]

    def category_of(self, feature: int) -> str:
        is_passed = self.plan.inputs.access(feature) == "plain"
        return self.input(feature) if is_passed else f"{self.name}_category_{feature}(x)"

    def label(self, index: int) -> str:
        return self.names.classes[index]

    def number(self, value: float) -> str:
        if math.isinf(value):
            return f"{self.name}_from_bits({'0x7F800000U' if value > 0 else '0xFF800000U'})"
        return super().number(value)

    def cast(self, value: str, dtype: str) -> str:
        return f"({c_type(dtype)}){value}"

    def bracketed(self, comparison: str) -> str:
        return f"({comparison})"

    def is_nan(self, value: str, method: str) -> str:
        return f"{self.name}_{method}({'' if self.is_plain else '&'}{value})"

    @cached_property
    def printer(self) -> CPrinter:
        return CPrinter(
            self.private(""), self.spellings | {"features": self.type_name("features")}, self.is_cpp
        )

    def call(self, signature: Signature, *others: str) -> str:
        passed = [self.sample if part == "sample" else "&prepared" for part in signature.reads]
        return (
            f"{self.private(signature.name)}({', '.join(passed + ['sums'] * signature.adds + list(others))})"
        )

    @property
    def is_narrow(self) -> bool:
        """Arithmetic on narrow sums is done in int, so -Wconversion wants the result cast back."""
        return self.ensemble.type.endswith(("8", "16"))

    def increase(
        self, variable: str, amount: object, dtype: str = "", cast: str = "", sign: str = "+"
    ) -> str:
        if dtype.endswith(("8", "16")) if dtype else self.is_narrow:
            return f"{variable} = ({cast or self.private('sum')})({variable} {sign} {amount});"
        return f"{variable} {sign}= {amount};"

    def answer(self, routine: Any, found: str) -> str:
        """Spell what a table or a lookup returns for the number that it found."""
        if routine.signature.returns == "value":
            start = f"0x{routine.lowest_answer:08X}U + " if routine.lowest_answer else ""
            return f"{self.name}_from_bits({start}{found})"
        return f"({self._returned(routine.signature)}){found}"

    # Types.

    @property
    def enums(self) -> list[Enum]:
        model, names, found = self.model, self.names, []
        if model.classes:
            members = list(zip(names.classes, model.classes, strict=True))
            found.append(Enum(self.type_name("class"), model.target, narrowest(0, len(members) - 1), members))
        for index, feature in enumerate(model.features):
            if members := [
                (own, code_labels(feature, [code])) for code, own in enumerate(names.categories[index])
            ]:
                found.append(
                    Enum(
                        names.category_types[index], feature.name, self.plan.inputs.code_type(index), members
                    )
                )
        return found

    def field(self, index: int) -> str:
        feature, own = self.model.features[index], self.names.fields[index]
        note = ": ".join(
            filter(None, [feature.name if feature.name != own else "", self.plan.remarks[index]])
        )
        declaration = f"{self.names.category_types[index] or c_type(feature.type)} {own};"
        return f"{declaration} /* {comment(note)} */" if note else declaration

    # Functions.

    def target(self, entry: EntryPoint) -> str:
        is_told = entry.gives_outputs and self.model.target and not self.model.is_classifier
        return f" of {comment(self.model.target)}" if is_told else ""

    def entry(self, entry: EntryPoint) -> str:
        returned = {"class": self.type_name("class"), "float": "float", "floats": "void", "rule": "uint32_t"}
        out = f", float out[{self.output_count}]" if entry.gives == "floats" else ""
        return f"static inline {returned[entry.gives]} {self.public(entry.name)}({self.parameter}{out})"

    def prototype(self, signature: Signature, *others: str) -> str:
        start = (
            self.macro("seldom" if signature.is_cold else "apart")
            if signature.stays_apart
            else self.macro("inline")
            if signature.is_inlined
            else "static inline"
        )
        taken = {"sample": self.parameter, "prepared": f"const {self.name}_prepared *prepared"}
        parameters = [taken[part] for part in signature.reads] + [f"{self.name}_sum *sums"] * signature.adds
        name = self.public(signature.name) if signature.is_public else self.private(signature.name)
        return f"{start} {self._returned(signature)} {name}({', '.join([*parameters, *others])})"

    def head(self, signature: Signature) -> str:
        purpose = f"/* {comment(signature.purpose)} */\n" if signature.purpose else ""
        return purpose + self.prototype(signature)

    def support(self, name: str) -> str:
        """Start the definition of a fixed function."""
        if self.is_plain and name == "is_nan":
            return f"static inline bool {self.name}_is_nan(float x)"
        start = "static inline" if name in _LEFT_TO_THE_COMPILER else self.macro("inline")
        return f"{start} {_SUPPORT[name].format(self.private(name), Sum=self.private('sum'))}"

    @cached_property
    def declarations(self) -> list[str]:
        """Of what the trees call."""
        types, calls = (
            self.names.category_types,
            self.plan.calls - ({"from_bits"} if self.is_plain else set()),
        )
        calls |= {"is_nan"} if "key" in calls else set()
        return [
            *(self.support(name) for name in _SUPPORT if name in calls),
            *(
                f"static inline {types[n]} {self.name}_category_{n}({self.parameter})"
                for n in self.plan.cast_categories
            ),
            *(self.prototype(routine.signature) for routine in self.plan.helpers),
        ]

    def hints(self, code: str) -> list[str]:
        """Define what this code asks of the compiler."""
        used = (name for name in _HINTS if self.macro(name.partition("(")[0]) in code)
        return [f"#define {self.P}_{name} {_HINTS[name].format(P=self.P)}" for name in used]

    def _returned(self, signature: Signature) -> str:
        if signature.returns == "category":
            return self.names.category_types[signature.feature]
        fixed = {"class": self.type_name("class"), "value": "float", "flag": "bool", "nothing": "void"}
        return fixed.get(signature.returns) or c_type(signature.type)

    # Flash.

    @property
    def uses_progmem(self) -> bool:
        return self.plan.options.traits.may_need_progmem and not self.is_plain

    @property
    def uses_word_loads(self) -> bool:
        return self.plan.options.traits.may_need_word_loads and not self.is_plain

    @property
    def marks_flash(self) -> bool:
        """Whether constants must be told to stay in flash."""
        return self.uses_progmem or self.uses_word_loads

    def array(self, array: Array, part: int) -> str:
        """Declare one part of an array. Among an AVR's code, it must fill whole instruction words."""
        name, values = self._part(array, part), array.parts[part][1]
        declared = (
            f"static const {c_type(array.type)} {name}[{len(values) + values.nbytes % 2 * self.uses_progmem}]"
        )
        return f"{declared} {self.P}_FLASH({name})" if self.marks_flash else declared

    def element(self, array: Array, part: int) -> str:
        """Read element `i` of an array, which lies in this part."""
        name, index = self._part(array, part), f"i - {array.parts[part][0]}U" if part else "i"
        if not self.marks_flash:
            return f"{name}[{index}]"
        unit = "float" if array.type == "float32" else _FLASH_UNITS[array.values.itemsize]
        return f"{self.P}_READ({unit}, {c_type(array.type)}, {name}, {index})"

    def _part(self, array: Array, part: int) -> str:
        return self.private(f"{array.name}_{part}" if part else array.name)

    @property
    def text_is_in_flash(self) -> str:
        """A condition for the preprocessor."""
        cases = [_PROGMEM] * self.uses_progmem + ["defined(ARDUINO_ARCH_ESP8266)"] * self.uses_word_loads
        return f"(({cases[0]}) || {cases[1]})" if cases[1:] else "".join(cases)


class CppSyntax(CSyntax):
    is_cpp = True

    def public(self, name: str) -> str:
        return self.entry_name(name)

    def type_name(self, name: str) -> str:
        return name.capitalize()

    def constant(self, name: str) -> str:
        return "k" + name.title().replace("_", "")

    def macro(self, name: str) -> str:
        """A predicate's parameters differ from file to file, and the model's C header may be included too."""
        return super().macro(f"is_{name}" if name.startswith(("at_most", "above")) else name)

    def category(self, feature: int, code: int) -> str:
        return f"{self.names.category_types[feature]}::{super().category(feature, code)}"

    def label(self, index: int) -> str:
        return f"Class::{super().label(index)}"
