"""Put a streamed chat completion back together."""

import json
from typing import Any

from msgspec import Struct

from harness.formats.text import one_line
from harness.formats.tokens import Token, read_logprobs
from harness.model.messages import ServerFault

MAX_CALLS = 200


class ErrorEvent(ServerFault):
    pass


class RawCall(Struct):
    index: object
    id: str = ""
    name: str = ""
    pieces: list[Any] = []
    extra: dict[str, Any] = {}

    def arguments(self) -> dict[str, Any] | None:
        """An object, or a string that holds one."""
        value: Any = self.pieces[-1] if self.pieces else None
        if all(isinstance(piece, str) for piece in self.pieces):
            value = "".join(self.pieces)
        try:
            for _ in range(2):
                value = json.loads(value) if isinstance(value, str) else value
            json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


def error_words(body: Any) -> str:
    """The message in any of the servers' error bodies."""
    body = body[0] if isinstance(body, list) and body else body
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        kind = body.get("type") or body.get("code")
        body = f"{inner} ({kind})" if isinstance(inner, str) and isinstance(kind, str) else inner
    return one_line(str(body), 500)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _joined(pieces: list[str]) -> str:
    """A character may arrive as two halves, in two chunks."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Assembly:
    def __init__(self, samples: int = 1) -> None:
        self._others = {index: Assembly() for index in range(1, samples)}
        self.calls: list[RawCall] = []
        self.tokens: list[Token] = []
        self.finish_reason = ""
        self.prompt_tokens = self.completion_tokens = 0
        self.is_done = False
        self.reasoning_field: str | None = None
        self.extra: dict[str, Any] = {}
        self._content: list[str] = []
        self._reasoning: list[str] = []

    @property
    def content(self) -> str:
        return _joined(self._content)

    @property
    def reasoning(self) -> str:
        return _joined(self._reasoning)

    def samples(self) -> list["Assembly"]:
        """Return each reply that came, the whole ones first. The usage is of them all, so each gets its share."""
        came = [self, *(other for other in self._others.values() if other.finish_reason)]
        read, written = self.prompt_tokens, self.completion_tokens // len(came)
        for one in came:
            one.prompt_tokens, one.completion_tokens = read, written
        return sorted(came, key=lambda one: one.finish_reason != "stop")

    def take(self, payload: str) -> None:
        """One event's data, or the whole body from a server that did not stream."""
        if payload.strip() == "[DONE]":
            self.is_done = True
            return
        try:
            self._take_event(json.loads(payload))
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError, OverflowError):
            said = one_line(payload) or "no content"
            raise ServerFault(f"the server's reply is not a chat completion: {said}") from None

    def _take_event(self, event: Any) -> None:
        if event.get("error") or event.get("object") == "error":
            raise ErrorEvent(error_words(event))
        if usage := event.get("usage"):
            self.prompt_tokens = max(int(usage.get("prompt_tokens") or 0), 0)
            self.completion_tokens = max(int(usage.get("completion_tokens") or 0), 0)
        for choice in (event.get("choices") or ())[: 1 + len(self._others)]:
            self._others.get(choice.get("index"), self)._take_choice(choice)

    def _take_choice(self, choice: Any) -> None:
        delta = choice.get("delta") or choice.get("message") or {}
        self._content.append(_text(delta.get("content")))
        if logprobs := choice.get("logprobs"):
            self.tokens += read_logprobs(logprobs)
        self._take_reasoning(delta)
        self.extra |= _extra_content(delta)
        for call in delta.get("tool_calls") or ():
            self._take_call(call)
        self.finish_reason = _text(choice.get("finish_reason")) or self.finish_reason

    def _take_reasoning(self, delta: Any) -> None:
        if name := next((name for name in ("reasoning", "reasoning_content") if _text(delta.get(name))), None):
            self.reasoning_field = name
            self._reasoning.append(delta[name])
        if isinstance(details := delta.get("reasoning_details"), list) and details:  # OpenRouter's signed thoughts.
            self.extra.setdefault("reasoning_details", []).extend(details)

    def _take_call(self, delta: Any) -> None:
        function = delta.get("function") or {}
        index, call_id, name = delta.get("index"), _text(delta.get("id")), _text(function.get("name"))
        call = next((call for call in reversed(self.calls) if call.index == index), None)
        if call is None or _starts_another(call, call_id, name, function.get("arguments")):
            if len(self.calls) >= MAX_CALLS:
                raise ServerFault(f"the reply holds more than {MAX_CALLS} tool calls.")
            self.calls.append(call := RawCall(index))
        call.id, call.name = call.id or call_id, call.name or name
        call.extra |= _extra_content(delta)
        if function.get("arguments") not in (None, ""):
            call.pieces.append(function["arguments"])


def _extra_content(delta: Any) -> dict[str, Any]:
    """Gemini signs its thoughts there, and refuses a history that has lost a signature."""
    return {"extra_content": delta["extra_content"]} if delta.get("extra_content") else {}


def _starts_another(call: RawCall, call_id: str, name: str, arguments: object) -> bool:
    """Some servers give every call index 0, and some give none an id."""
    if not (name and call.name):
        return False
    if name != call.name or (call_id and call.id and call_id != call.id):
        return True
    return call.arguments() is not None and (arguments not in (None, "") or not call_id)
