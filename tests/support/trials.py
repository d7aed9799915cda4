"""Holding generated code to `Model`'s own answers, and to the bits that other builds gave."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tests.support.batch import run_together
from tests.support.models import random_rows
from treegen import chips
from treegen.emit import generate
from treegen.layouts import Options
from treegen.layouts.inputs import choose_inputs
from treegen.layouts.parts import UnfitLayoutError
from treegen.model import Model
from treegen.verification import compare, make_cases


@dataclass
class Trial:
    """A model with its edge rows. It remembers the answers of its first run, which should take every row."""

    name: str
    model: Model
    inputs: str | None = None
    first: chips.Answers | None = None

    @cached_property
    def rows(self):
        return random_rows(self.model)

    @cached_property
    def cases(self):
        as_read, _ = choose_inputs(self.model, Options(inputs=None if self.model.stream else self.inputs))
        return make_cases(as_read)

    def code(self, language, options, tuned=False, suffix=""):
        """A layout that cannot hold the model gives way to the one that treegen chooses."""
        options, rows = replace(options, inputs=self.inputs), self.rows if tuned else None
        try:
            return generate(self.model, self.name + suffix, language, options, rows)
        except UnfitLayoutError:
            return generate(self.model, self.name + suffix, language, replace(options, layout=None), rows)

    def fault(self, cases, answers, same_bits=True):
        if (comparison := compare(cases, answers)).mismatch_count:
            return f"{comparison.mismatch_count} wrong answers, such as\n{comparison.mismatches[0]}"
        if not same_bits:
            return None
        if self.first is None and len(cases.rows) == len(self.cases.rows):
            self.first = answers
        for part in ("classes", "outputs", "rules"):
            if self.first and (got := getattr(answers, part)) is not None:
                earlier = getattr(self.first, part)[cases.numbers]
                if got.tobytes() != earlier.tobytes():
                    row = np.argwhere(_bytes(got) != _bytes(earlier))[0, 0]
                    return f"{part} of {cases.rows[row]} are {got[row].tolist()}, not {earlier[row].tolist()}"
        return None


def faults(entries, target, most_rows=None, same_bits=True):
    """Run pairs of a Trial and its Code in one program, and describe each that went wrong."""
    samples = [trial.cases.sample(most_rows) if most_rows else trial.cases for trial, _ in entries]
    packed = [own.packed(code) for (_, code), own in zip(entries, samples, strict=True)]
    try:
        jobs = [(code, records) for (_, code), (records, _) in zip(entries, packed, strict=True)]
        answers = [
            got.at(places) for got, (_, places) in zip(run_together(jobs, target), packed, strict=True)
        ]
    except (chips.ProgramError, chips.TooLarge) as error:
        if len(entries) == 1:
            return [_described(entries[0][1], target, error)]
        halves = entries[: len(entries) // 2], entries[len(entries) // 2 :]
        found = [fault for half in halves for fault in faults(half, target, most_rows, same_bits)]
        return found or [f"Only together, on {target}: {error}"]
    return [
        _described(code, target, fault)
        for (trial, code), cases, got in zip(entries, samples, answers, strict=True)
        if (fault := trial.fault(cases, got, same_bits))
    ]


def _bytes(array):
    return array.view(np.uint8).reshape(len(array), -1)


def _described(code, target, fault):
    title = f"{code.filename} ({code.plan.model.source}, {code.plan.layout})"
    return f"{title}\n{code.plan.options}\n{target}\n{fault}"
