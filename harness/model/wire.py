"""The body of a chat request, and its size in tokens."""

import json
import re
from typing import Any

from msgspec import Struct, field

from harness.model.decodable import decodable, is_closed
from harness.model.messages import Message, Request, ToolCall
from harness.model.refusals import Refusals

DEFAULT_MAX_TOKENS = 16_384
_MAX_TOKENS_IN_UNKNOWN_WINDOW = 8192
_CHOICES_A_TOKEN = 10
_ASCII_LETTERS = re.compile(r"[A-Za-z0-9]+")
_OTHER_LETTERS = re.compile(r"[^\W\x00-\x7f]+")
# Qwen's published settings, by whether it thinks. Its presence penalty is for chat, and a lane's replies must copy
# names, numbers and hashes. `min_p` is sent because llama-server has a default of its own.
_ALWAYS = {"top_k": 20, "min_p": 0, "presence_penalty": 0}
_SAMPLING = {
    True: {"temperature": 0.6, "top_p": 0.95, **_ALWAYS},
    False: {"temperature": 0.7, "top_p": 0.8, **_ALWAYS},
}


class Server(Struct):
    """What a server has told us of itself."""

    kind: str | None = None
    """`vllm`, `llama-server` or `ollama`. Any other may refuse fields that OpenAI's API lacks."""
    window: int | None = None
    is_local: bool = True
    reasoning_field: str | None = None
    """Where its replies have had their reasoning, and so where it looks for it in a history."""
    has_given_logprobs: bool = False
    logprobs_faults: int = 0
    """Requests that failed with them and succeeded without. One alone may have been chance."""
    has_refused_samples: bool = False
    refusals: Refusals = field(default_factory=Refusals)
    busy_until: float = 0
    """It has asked for no request before then, on the monotonic clock."""

    @property
    def may_give_logprobs(self) -> bool:
        return bool(self.kind) and (self.has_given_logprobs or self.logprobs_faults < 2)

    @property
    def may_give_samples(self) -> bool:
        return self.kind in ("vllm", "llama-server") and not self.has_refused_samples


def _texts(request: Request) -> str:
    calls = (json.dumps(call.arguments, ensure_ascii=False) for message in request.messages for call in message.calls)
    return "\n".join([*(message.text for message in request.messages), *calls])


def likely_tokens(request: Request) -> int:
    """On the high side for prose and code."""
    size = len(_texts(request).encode(errors="replace")) + (len(json.dumps(request.tools)) if request.tools else 0)
    size += sum(len(message.reasoning) for message in request.messages)
    return size // 3 + 8 * len(request.messages)


def fewest_tokens(request: Request) -> int:
    """Fewer than any tokenizer would count."""
    text = _texts(request)
    return sum(map(len, _ASCII_LETTERS.findall(text))) // 9 + sum(map(len, _OTHER_LETTERS.findall(text))) // 6


def reply_room(request: Request, server: Server, allowance: int) -> int:
    """vLLM refuses a request whose prompt and limit together pass the window."""
    wanted = request.sampling.get("max_tokens", DEFAULT_MAX_TOKENS if server.window else _MAX_TOKENS_IN_UNKNOWN_WINDOW)
    wanted = min(wanted, request.max_tokens or wanted)
    if server.window:
        wanted = min(wanted, max(server.window - likely_tokens(request) * 6 // 5, server.window // 8))
    return max(int(min(wanted, allowance)), 1)


def body(request: Request, model: str, server: Server, max_tokens: int, thinks_by_default: bool) -> dict[str, Any]:
    thinking = thinks_by_default if request.thinking is None else request.thinking
    fields: dict[str, Any] = {
        "model": model,
        "messages": [_message(message, server) for message in request.messages],
        "stream": True,
        "stream_options": {"include_usage": True},
        **(_SAMPLING[thinking] if server.kind else {}),
        **request.sampling,
        "max_tokens": max_tokens,
    }
    if request.stop:
        fields["stop"] = list(request.stop)
    if request.samples > 1:
        fields["n"] = request.samples
    if request.wants_tokens and server.may_give_logprobs and not thinking:
        fields |= {"logprobs": True, "top_logprobs": _CHOICES_A_TOKEN}
    if not thinking and (server.kind or request.thinking is False):
        fields["reasoning_effort"] = "none"
    if not thinking and server.kind == "llama-server":
        fields["chat_template_kwargs"] = {"enable_thinking": False}  # It ignores reasoning_effort.

    def constrained(key: str, schema: dict[str, Any]) -> dict[str, Any]:
        reduced = decodable(schema)
        is_strict = bool(server.kind or server.is_local or ("properties" in reduced and is_closed(reduced)))
        return {key: reduced, "strict": is_strict}

    if request.tools:
        fields["tools"] = [
            {"type": "function", "function": {"name": name, "description": text, **constrained("parameters", schema)}}
            for name, text, schema in request.tools
        ]
    elif request.schema is not None:
        reply_format = {"name": "reply", **constrained("schema", request.schema)}
        fields["response_format"] = {"type": "json_schema", "json_schema": reply_format}
    return fields


def _message(message: Message, server: Server) -> dict[str, Any]:
    fields = {**message.extra, "role": message.role, "content": message.text.encode(errors="replace").decode()}
    if message.reasoning and server.reasoning_field:
        fields[server.reasoning_field] = message.reasoning
    if message.calls:
        fields["tool_calls"] = list(map(_call, message.calls))
    if message.answers:
        fields["tool_call_id"] = message.answers
    return fields


def _call(call: ToolCall) -> dict[str, Any]:
    # Some servers refuse a history that holds broken arguments.
    function = {"name": call.name, "arguments": json.dumps(call.arguments or {})}
    return {**call.extra, "id": call.id, "type": "function", "function": function}
