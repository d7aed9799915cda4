"""How a job tells whoever asked for it what is going on."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Log:
    progress: Callable[[str | float], None] = lambda news: None
    """Is given, from any thread, a step's title or the fraction of it that is done."""
    on_note: Callable[[str], None] = lambda line: None
    notes: list[str] = field(default_factory=list)

    def note(self, *lines: str) -> None:
        for line in lines:
            if line not in self.notes:
                self.notes.append(line)
                self.on_note(line)

    @contextmanager
    def noting_warnings(self) -> Iterator[None]:
        """Earlier stages warn their Python callers. In a job, those warnings are notes."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
        self.note(*(str(each.message) for each in caught))
