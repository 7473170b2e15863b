"""Read what a reply says about the code that follows."""

import re
from collections.abc import Collection

_EXAMPLE = re.compile(
    r"(?<!for )\bexamples?\b|^\W*(for example|(expected )?(output|result)s?)\W*$"
    r"|\b(usage|demo|for testing|test cases?|(to|can) (test|try|verify|run|check|use) (it|th))",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(correct|change|update|fix|mend|also needs?) (the |an? |its |this |`)|\binstead\b", re.IGNORECASE
)
_ALTERNATIVE = re.compile(
    r"^\W*(alternatively|(an )?alternative|or[,:]|or (you|we|if|simply)\b|another (way|option|approach|solution)"
    r"|(option|approach) [2-9B-D]\b|(don't|do not) (do|write) this)",
    re.IGNORECASE | re.MULTILINE,
)
_CORRECTION = re.compile(
    r"\b(wait|actually|sorry|oops|final|better|after|should|fix\w*|correct\w*|updated?|revised|complete|full)\b",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"\b(earlier|previous|last|recent)(ly)? (change|attempt|try|tried|commit)|\b(was|were) tried", re.IGNORECASE
)
_OWNER = re.compile(
    r"\b(?i:in|of|to) (?:the )?(?:`?class|`impl\S*(?: .* for)?) `?(?:\w+\.)*(\w+)"
    r"|\b(?i:add\b.{0,40}? to) `(\w+)`\W*$|^\W*`(\w+)\.\w+`\W*$"
)


def announces_an_example(line: str) -> bool:
    """A line such as "Also correct the usage in `f`:" only has one of the words."""
    return bool(_EXAMPLE.match(line.lstrip("#/*_ ")) or (_EXAMPLE.search(line) and not _CHANGE.search(line)))


def offers_an_alternative(text: str) -> bool:
    return bool(_ALTERNATIVE.search(text))


def announces_a_correction(text: str) -> bool:
    return bool(_CORRECTION.search(text))


def looks_back(text: str) -> bool:
    """Return whether the last sentence is about an earlier change, such as one that the request showed."""
    return bool(_PAST.search(re.split(r"[.!?]\s|\n", text.strip())[-1]))


def mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text))


def owner_in(line: str, classes: Collection[str]) -> str:
    """Return the one of some classes that a line says the methods below it are in, if there is one."""
    owners = {name for names in _OWNER.findall(line) for name in names if name in classes}
    return owners.pop() if len(owners) == 1 else ""
