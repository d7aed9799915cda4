"""The one Jinja environment."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from platformdirs import user_cache_path

from treegen.emit import labels, literals
from treegen.files import SIGNATURE, bundled
from treegen.version import VERSION


class _Compiled(FileSystemBytecodeCache):
    """Jinja checks each entry against its template's text. Where none can be kept, it compiles anew."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(bundled("templates")),
        autoescape=select_autoescape(["html.j2"], default_for_string=False),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        # The settings above are compiled in, and may differ between versions.
        bytecode_cache=_Compiled(str(user_cache_path("treegen", appauthor=False) / f"templates-{VERSION}")),
    )
    jinja.globals |= {"SIGNATURE": SIGNATURE, "VERSION": VERSION}
    jinja.filters |= {
        "c_type": literals.c_type,
        "c_integer": literals.c_integer,
        "c_float": literals.c_float,
        "c_string": literals.c_string,
        "rust_type": literals.rust_type,
        "rust_integer": literals.rust_integer,
        "rust_float": literals.rust_float,
        "rust_string": literals.rust_string,
        "comment": literals.comment,
        "doc": literals.doc,
        "code_labels": literals.code_labels,
        "label_blocks": labels.label_blocks,
    }
    jinja.tests |= {"fit_for_avr": labels.fit_avr}
    return jinja
