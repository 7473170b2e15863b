"""Slips of a model's Markdown that have only one reading, and so can be mended without asking again."""

import re


def readings(reply: str) -> list[str]:
    """Return the reply as it is, and then with more and more of it mended."""
    linked = _with_narrow_links(reply)
    return list(dict.fromkeys((reply, linked, _with_spaced_emphasis(linked), _with_joined_labels(linked))))


def _with_joined_labels(reply: str) -> str:
    """Put a link's label back beside its text, where a space or the brackets of the commoner form came between."""
    return re.sub(r"\](?: +(\{\d+\})|\((\{\d+\})\))", lambda found: f"]{found[1] or found[2]}", reply)


def _with_narrow_links(reply: str) -> str:
    """Chinese and Japanese have wide brackets, which make no link."""
    return re.sub(r"[\[【]([^\[\]【】]*)[\]】] ?[(（](\{\d+\})[)）]", r"[\1](\2)", reply)


def _with_spaced_emphasis(reply: str) -> str:
    """In a language with no spaces, Markdown does not see emphasis that starts or ends with punctuation."""

    def spaced(found: re.Match[str]) -> str:
        before, after = reply[found.start() - 1 : found.start()], reply[found.end() : found.end() + 1]
        return " " * before.isalnum() + found[0] + " " * after.isalnum()

    return re.sub(r"(\*{1,3}|(?<![A-Za-z\d])_{1,3})(?=\S)[^*_\n]+\1", spaced, reply)
