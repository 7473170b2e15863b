"""Learn from a 400 which of a request's optional fields this server does not take."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from harness.model.stream import error_words

# A reply means the same without any of these. `tools` and `response_format` are not among them.
_OPTIONAL = (
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "presence_penalty",
    "frequency_penalty",
    "repetition_penalty",
    "seed",
    "stop",
    "reasoning_effort",
    "chat_template_kwargs",
    "stream_options",
)
_OPTIONAL_IN_A_MESSAGE = ("reasoning", "reasoning_content", "reasoning_details")
_LIMITS = {"max_tokens", "max_completion_tokens"}
_NOT_TAKEN = re.compile(
    r"unsupported|not support|unknown|unrecogni[sz]ed|unexpected|not (permitted|allowed)|cannot both|deprecated", re.I
)
_HIGHEST_LIMIT = re.compile(r"(?:at most|less than or equal to|<=) `?(\d{3,9})")


class Refusals(Struct):
    fields: set[str] = set()
    highest_limit: int | None = None
    """On a reply's tokens."""

    def applied_to(self, body: Mapping[str, Any]) -> dict[str, Any]:
        kept = self._without_refused(body)
        kept["messages"] = list(map(self._without_refused, body["messages"]))
        limit_field = "max_completion_tokens" if "max_tokens" in self.fields else "max_tokens"
        return {**kept, limit_field: self.within_limit(body["max_tokens"])}

    def within_limit(self, max_tokens: int) -> int:
        return min(max_tokens, self.highest_limit or max_tokens)

    def learn_limit(self, sent: Mapping[str, Any], error: Any) -> bool:
        """Whether the server has named a limit below the one that was sent."""
        highest = _HIGHEST_LIMIT.search(error_words(error))
        if highest and any(0 < int(highest[1]) < sent[name] for name in _blamed(sent, error) & _LIMITS):
            self.highest_limit = int(highest[1])
            return True
        return False

    def learn_field(self, sent: Mapping[str, Any], error: Any) -> bool:
        """Whether the server has refused a field that can be left out, or sent under another name."""
        blamed = _blamed(sent, error) - {"max_completion_tokens"}  # No request goes without a limit.
        self.fields |= blamed
        return bool(blamed)

    def _without_refused(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if name not in self.fields}


def _blamed(sent: Mapping[str, Any], error: Any) -> set[str]:
    """OpenAI and vLLM give the field as `param`. Others name it only in their message."""
    suspects = sent.keys() & {*_OPTIONAL, *_LIMITS}
    suspects |= {name for message in sent["messages"] for name in _OPTIONAL_IN_A_MESSAGE if name in message}
    details = error.get("error", error) if isinstance(error, dict) else None
    if isinstance(details, dict) and isinstance(param := details.get("param"), str) and param:
        return suspects.intersection(re.findall(r"\w+", param))
    words = error_words(error)
    is_about_a_field = _NOT_TAKEN.search(words) or _HIGHEST_LIMIT.search(words)
    return suspects.intersection(re.findall(r"\w+", words)) if is_about_a_field else set()
