"""Building generated code for the host or a chip, running it there, and measuring it."""

from treegen.chips.building import WARNINGS, Source, rust_library
from treegen.chips.facts import CHIP_FACTS, HOST, SIMULATED, Target, as_target
from treegen.chips.failures import CannotRun, ProgramError, TooLarge, with_install
from treegen.chips.feeding import Step, pack_samples, pack_steps
from treegen.chips.installing import PACKAGES
from treegen.chips.meter import Measurement, flash_size, measure, soft_float_calls
from treegen.chips.packing import nan_with_bits, pack_rows
from treegen.chips.programs import HARNESS, in_parallel, invoke
from treegen.chips.protocol import Adapter, Answers, Call, adapter
from treegen.chips.running import compile_only, run
from treegen.chips.rust import rust_command, rust_compilers
from treegen.chips.survey import Finding, survey

__all__ = [
    "CHIP_FACTS",
    "HARNESS",
    "HOST",
    "PACKAGES",
    "SIMULATED",
    "WARNINGS",
    "Adapter",
    "Answers",
    "Call",
    "CannotRun",
    "Finding",
    "Measurement",
    "ProgramError",
    "Source",
    "Step",
    "Target",
    "TooLarge",
    "adapter",
    "as_target",
    "compile_only",
    "flash_size",
    "in_parallel",
    "invoke",
    "measure",
    "nan_with_bits",
    "pack_rows",
    "pack_samples",
    "pack_steps",
    "run",
    "rust_command",
    "rust_compilers",
    "rust_library",
    "soft_float_calls",
    "survey",
    "with_install",
]
