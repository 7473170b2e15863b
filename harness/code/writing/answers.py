"""What a reply says of one function, when it was asked about others too."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.code.writing.placing import bare
from harness.code.writing.targets import Target

NO_EFFECT = "No effect"


class Answer(NamedTuple):
    text: str
    target: Target
    others: Sequence[Target] = ()

    @property
    def says_no_effect(self) -> bool:
        """Return whether it passes over all the function's gaps. To say nothing of a function is not that."""
        if not self.others:
            return NO_EFFECT in self.text
        named = re.findall(r"[\w$]+(?:\.[\w$]+)*", " ".join(re.findall(rf"{NO_EFFECT}(.*)", self.text)))
        return self.target.function.full_name in named or self.text.strip("`#/. \n") == NO_EFFECT

    def is_for_it(self, title: str, code: str) -> bool:
        """A test is for the functions that have most claim to it. It goes into the group of the one that keeps it."""
        words = set(re.findall(r"[\w$]+", code))

        def claim(target: Target) -> tuple[bool, ...]:
            """A call counts most, then a place in the title, then a use of its class."""
            is_called, names_its_class = target.called_as in words, not words.isdisjoint(target.entry.scope)
            return is_called, is_called and bare(target.called_as) in bare(title), names_its_class

        return all(claim(self.target) >= claim(other) for other in self.others)
