"""One record for each language. Other files ask a record what it can do, and never test a language's name."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from treegen.emit import literals, names
from treegen.emit.c_syntax import CppSyntax, CSyntax
from treegen.emit.rust_syntax import RustSyntax
from treegen.emit.syntax import Syntax
from treegen.layouts import Options, Plan, UnfitLayoutError, plan
from treegen.model import Model, Rows
from treegen.targets import LANGUAGES, Language, require_choice


@dataclass(frozen=True)
class Backend:
    name: Language
    title: str
    suffix: str
    """Of the generated file."""
    source_suffix: str
    """Of a file that uses it."""
    family: str
    """The folder of its templates, and the name of any other template that is written once a family."""
    choose_names: Callable[[Model, str], names.Names]
    literals: literals.Literals
    syntax: type[Syntax]
    is_header: bool = True
    """Whether a C or C++ compiler builds it, so that a sketch can include it. If not, rustc does."""
    is_scoped: bool = True
    """Whether its names lie in a namespace or module, and so need no prefix."""
    reads_progmem: bool = True
    """Whether it can leave constants in a flash that has its own address space."""

    @property
    def template(self) -> str:
        return f"{self.family}/model{self.suffix}.j2"

    def has_tables(self, options: Options) -> bool:
        """Whether constant arrays stay in flash."""
        return self.reads_progmem or not options.traits.needs_progmem

    def supports(self, options: Options) -> bool:
        return self.has_tables(options) or options.layout in (None, "branches", "plain")

    def plan(self, model: Model, options: Options, rows: Rows | None = None) -> Plan:
        if not self.supports(options):
            raise UnfitLayoutError(f'{self.title} keeps tables in RAM on AVR. Use `layout="branches"`, or C.')
        if self.has_tables(options):
            return plan(model, options, rows)
        return replace(
            plan(model, replace(options, layout=options.layout or "branches"), rows), options=options
        )


_ALL = (
    Backend("c", "C", ".h", ".c", "c", names.c_names, literals.C, CSyntax, is_scoped=False),
    Backend("cpp", "C++", ".hpp", ".cpp", "c", names.cpp_names, literals.C, CppSyntax),
    Backend(
        "rust",
        "Rust",
        ".rs",
        ".rs",
        "rust",
        names.rust_names,
        literals.RUST,
        RustSyntax,
        is_header=False,
        reads_progmem=False,
    ),
)
BACKENDS = {own.name: own for own in _ALL}


def backend(language: Language) -> Backend:
    require_choice("language", language, LANGUAGES)
    return BACKENDS[language]
