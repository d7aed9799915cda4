"""The command that collects data: `record`."""

from treegen.cli.console import note, show, show_json, working
from treegen.cli.parameters import JsonOption
from treegen.driver.arguments import RecordOptions
from treegen.errors import CheckError


def record(options: RecordOptions, as_json: JsonOption = False) -> None:
    """Save the samples that a board prints as one more recording of a class."""
    with working() as log:
        from treegen.driver.record_samples import record

        found = record(options, log)
    channels = ", ".join(found.channels) if any(found.channels) else f"{len(found.channels)} channels"
    rate = f", which came at {found.rate:g} a second" if found.rate else ""
    show_json(found) if as_json else show(
        f"Wrote {found.path}: {found.samples:,} samples of {channels}{rate}."
    )
    if found.skipped_lines:
        note(f"Lines that were messages, or torn, and are left out: {found.skipped_lines:,}.")
    if found.was_unplugged:
        raise CheckError(f"Lost the connection to {options.port}. What had come is kept.")
