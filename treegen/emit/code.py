"""One self-contained source file for a model."""

from collections.abc import Iterable
from dataclasses import dataclass

from treegen.emit.backends import BACKENDS, Backend, backend
from treegen.emit.names import Names, require_name
from treegen.emit.rendering import environment
from treegen.emit.stream_syntax import StreamSyntax
from treegen.layouts import Options, Plan
from treegen.model import Model, Rows
from treegen.targets import Language

_DEFAULTS = Options()


@dataclass(frozen=True)
class Code:
    plan: Plan
    name: str
    language: Language
    names: Names
    filename: str
    text: str

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.language]


def generate(
    model: Model,
    name: str = "model",
    language: Language = "c",
    options: Options = _DEFAULTS,
    rows: Rows | None = None,
) -> Code:
    return generate_all(model, name, [language], options, rows)[0]


def generate_all(
    model: Model, name: str, languages: Iterable[Language], options: Options, rows: Rows | None = None
) -> list[Code]:
    """Generate in several languages, planning only once for those that can have the same layouts."""
    require_name(name)
    plans: dict[bool, Plan] = {}
    codes = []
    for own in map(backend, languages):
        if (has_tables := own.has_tables(options)) not in plans:
            plans[has_tables] = own.plan(model, options, rows)
        codes.append(_render(plans[has_tables], name, own))
    return codes


def _render(plan: Plan, name: str, backend: Backend) -> Code:
    names, filename = backend.choose_names(plan.model, name), name + backend.suffix
    about = {"plan": plan, "model": plan.model, "program": plan.program, "backend": backend}
    syntax = backend.syntax(plan, name, names, backend.literals)
    spelling = {
        "name": name,
        "language": backend.name,
        "names": names,
        "filename": filename,
        backend.family: syntax,
        "stream": plan.stream and StreamSyntax(plan.stream, syntax),
    }
    text = environment().get_template(backend.template).render(about | spelling)
    return Code(plan, name, backend.name, names, filename, text)
