"""Send random models through every layout, language and chip, and print each seed that fails.

Each round of 100 seeds runs on the host in one program. Its first few seeds then run on a simulator,
in another language and layout, and must give the same bits. All that is chosen depends on the seed
alone, so `--first SEED --host 1 --simulated 1` repeats a failure. Every fifth model is a stream.
"""

import argparse
import itertools
import math
import random
import sys
import time
import traceback
from collections import Counter

from tests.support.bounds import exceeded
from tests.support.models import random_model
from tests.support.streams import random_stream_model
from tests.support.tools import oldest_rustc
from tests.support.trials import Trial, faults
from treegen.chips import SIMULATED, Target
from treegen.errors import InputError
from treegen.layouts import Options
from treegen.layouts.inputs import choose_inputs
from treegen.targets import CHIPS, GOALS, LANGUAGES, LAYOUTS

ROUND = 100
SIMULATED_ROWS = 120
SHAPES = (
    [(6, 6, 3), (6, 6, 7), (3, 12, 4), (6, 12, 4), (6, 25, 3)] * 6
    + [(6, 40, 7), (20, 200, 2)]
    + [(3, 5, 40)] * 3
)
"""The most features, splits in a tree, and trees.

A few are large enough to outgrow 8-bit indices, and a few test each feature often enough to prepare it.
"""
WINDOWS = [(None, None)] * 16 + [(256, 256), (257, 129), (600, 300), (40, 3)]
"""A stream's window and hop. Most are left to chance. A few outgrow 8-bit counts or keep their samples."""


def host_build(number):
    choice, language = random.Random(f"host {number}").choice, LANGUAGES[number % len(LANGUAGES)]
    compiler = choice([None, oldest_rustc()] if language == "rust" else ["gcc", "clang"])
    level, sanitize = choice([("-O0", True), ("-O0", False), ("-O1", True), ("-O1", False), ("-O2", False)])
    return language, Target("host", compiler, level, sanitize=sanitize)


def simulated_build(number):
    choice = random.Random(f"simulator {number}").choice
    pairs = list(itertools.product(SIMULATED, LANGUAGES))
    chip, language = pairs[number * 7 % len(pairs)]  # 7 shares no factor with their number
    compiler = None if language == "rust" or chip == "avr" else choice(["gcc", "gcc", "clang"])
    return language, Target(chip, compiler, choice(["-Os", "-O2"]))


def trial_of(seed, is_stream=False):
    choice = random.Random(f"model {seed}").choice
    if is_stream or seed % 5 == 4:
        model = random_stream_model(seed, *choice(WINDOWS))
        is_mixed = len({channel.type for channel in model.stream.channels}) > 1
        return Trial(f"seed{seed}", model, choice([None, "struct", None if is_mixed else "array"]))
    features, splits, trees = choice(SHAPES)
    model = random_model(seed, most_features=features, most_splits=splits, most_trees=trees)
    inputs = choice([None, None, "struct", "array"])
    try:
        choose_inputs(model, Options(inputs=inputs))
    except InputError:  # no one type holds these features
        inputs = None
    return Trial(f"seed{seed}", model, inputs)


def run(trials, language, target, counts):
    entries, found, is_host = [], [], target.chip == "host"
    for trial in trials:
        choice = random.Random(f"{trial.name} {target.chip}").choice
        chip = choice(CHIPS if is_host else [target.chip, target.chip, "generic"])
        chip = "avr" if (language, target.chip) == ("rust", "avr") else chip
        options = Options(chip, choice(GOALS), choice([None, *LAYOUTS]))
        try:
            entries.append((trial, trial.code(language, options, tuned=choice([True, False]))))
        except Exception:  # whatever it is, the other seeds must still run
            found.append(f"{trial.name} in {language}\n{options}\n{traceback.format_exc()}")
    counts.update((target.chip, language, code.plan.layout) for _, code in entries)
    if not is_host:
        found += [fault for entry in entries for fault in exceeded(*entry, target)]
    return found + (faults(entries, target, None if is_host else SIMULATED_ROWS) if entries else [])


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.campaign", description=__doc__)
    parser.add_argument("--host", type=int, default=10_000, help="models to run on the host")
    parser.add_argument("--simulated", type=int, default=1_000, help="of those, models to simulate too")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--streams", action="store_true", help="make every model a stream")
    asked = parser.parse_args(arguments)

    counts, failures, simulated, started = Counter(), 0, 0, time.monotonic()
    seeds = range(asked.first, asked.first + asked.host)
    for number, own in itertools.groupby(seeds, lambda seed: seed // ROUND):
        trials = [trial_of(seed, asked.streams) for seed in own]
        done = min(asked.host, (number + 1) * ROUND - asked.first)
        chosen = trials[: math.ceil(asked.simulated * done / asked.host) - simulated]
        simulated += len(chosen)
        found = run(trials, *host_build(number), counts) + run(chosen, *simulated_build(number), counts)
        failures += len(found)
        for fault in found:
            print(f"FAILED {fault}\n")
        seconds = time.monotonic() - started
        print(f"{done} on the host, {simulated} simulated, {failures} failed, {seconds:.0f} s", flush=True)

    print(f"\n{'':22}" + "".join(f"{layout:>10}" for layout in LAYOUTS))
    for chip, language in itertools.product(("host", *SIMULATED), LANGUAGES):
        print(f"{chip:16}{language:6}" + "".join(f"{counts[chip, language, own]:10}" for own in LAYOUTS))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
