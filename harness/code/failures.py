"""Read what a failed test printed: the places that it names, and its complaint."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness.formats.text import clip
from harness.languages import LANGUAGES
from harness.languages.cases import Place
from harness.languages.language import Language

_COLOUR = re.compile(r"(\x1b|#x1B)\[[\d;]*m")


class Absent(NamedTuple):
    """A name that the runtime could not find, and where it looked, if it says."""

    name: str
    module: str = ""
    owner: str = ""


@dataclass(frozen=True)
class Failure:
    test: str
    """Its name, as the runner gives it."""
    output: str
    language: Language

    @cached_property
    def text(self) -> str:
        """The output without its colours."""
        return _COLOUR.sub("", clip(self.output, 40_000))

    @cached_property
    def places(self) -> list[Place]:
        """The places outside of libraries, innermost first. A test may run a program in another language."""
        return list(
            dict.fromkeys(place for one in (self.language, *LANGUAGES) for place in one.cases.places(self.text))
        )

    @cached_property
    def absent(self) -> list[Absent]:
        matches = [found for pattern in self.language.cases.absences for found in re.finditer(pattern, self.text)]
        return list(dict.fromkeys(Absent(**found.groupdict()) for found in sorted(matches, key=re.Match.start)))

    @cached_property
    def arguments(self) -> list[str]:
        return self.language.cases.arguments(self.text)

    @cached_property
    def example(self) -> str:
        return self.language.cases.example(self.text)

    @cached_property
    def complaint(self) -> list[str]:
        return self.language.cases.complaint(self.text)
