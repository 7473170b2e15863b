"""Ask a model, and hand back only a reply that is whole."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing, suppress
from typing import Any

from msgspec.structs import replace

from harness.declaration.config import Model
from harness.host import http
from harness.model import actions, discovery, leaks, privacy, wire
from harness.model.messages import CutOff, Overflow, Reply, Request, ServerFault, ToolCall, ToolsRefused, Unusable
from harness.model.retries import Retries
from harness.model.stream import Assembly, ErrorEvent, error_words

_TOO_LONG = re.compile(
    r"context.(length|size|window)|maximum (model|prompt) length|too many tokens|(prompt|input).{0,20}too long", re.I
)
_WINDOW_ADVICE = (
    "Raise the server's context window: OLLAMA_CONTEXT_LENGTH (num_ctx) for Ollama, --max-model-len for vLLM, "
    "--ctx-size for llama-server."
)
_PARSER_ADVICE = (
    "Start vLLM with --enable-auto-tool-choice --tool-call-parser qwen3_coder --reasoning-parser qwen3 "
    "(llama-server: --jinja), or set tool_calls: json for this model."
)


class _ErrorStatus(Exception):
    def __init__(self, response: http.Response, body: Any) -> None:
        self.status = response.status_code
        self.retry_after = http.retry_after(response)
        self.body = body


class Client:
    def __init__(self, session: http.Session, model: Model, server: wire.Server) -> None:
        self.model = model
        self.server = server
        self._session = session

    async def window(self) -> int | None:
        """The context window in tokens, before any request. None if neither the server nor `context` says."""
        if self.server.window is None and self.server.kind == "ollama":
            await discovery.load_into_ollama(self._session, self.model)
            await discovery.learn_window(self._session, self.model, self.server)
        return self.server.window

    async def complete(
        self, request: Request, allowance: int, deadline: float, spend: Callable[[int], None] | None = None
    ) -> Reply:
        """`spend` is told the tokens that it took, also when the reply turns out to be unusable."""
        is_agent = bool(request.tools)
        as_json = is_agent and self.model.tool_calls == "json"
        taken_ids = [call.id for message in request.messages for call in message.calls]
        if privacy.may_be_elsewhere(self.model):
            request = privacy.without_keys(request)
        if as_json:
            request = actions.without_tools(request)
        self._require_fit(request)
        # Each sample takes one of the server's places, and llama-server refuses more than it has.
        samples = min(request.samples, self.model.concurrency) if self.server.may_give_samples else 1
        request = replace(request, samples=samples)
        max_tokens = wire.reply_room(request, self.server, allowance // samples)
        assembly = await self._ask(request, max_tokens, is_agent, deadline)
        self.server.reasoning_field = assembly.reasoning_field or self.server.reasoning_field
        if spend:
            read = assembly.prompt_tokens or wire.likely_tokens(request)
            spend(read + (assembly.completion_tokens or len(assembly.content) // 3))
        await discovery.learn_window(self._session, self.model, self.server)
        first, *others = assembly.samples()
        self._require_whole(request, first, self.server.refusals.within_limit(max_tokens))
        reply = replace(_read(request, first, taken_ids), others=list(_whole_texts(request, others)))
        return actions.read_action(reply, taken_ids) if as_json else reply

    def _require_fit(self, request: Request) -> None:
        # Ollama cuts a long prompt without a word. The others count exactly, and say so.
        count = wire.likely_tokens if self.server.kind == "ollama" else wire.fewest_tokens
        if self.server.window and count(request) >= self.server.window:
            raise Overflow(f"the prompt does not fit the window of {self.server.window} tokens. {_WINDOW_ADVICE}")

    def _require_whole(self, request: Request, assembly: Assembly, max_tokens: int) -> None:
        read, written, window = assembly.prompt_tokens, assembly.completion_tokens, self.server.window
        fewest = wire.fewest_tokens(request)
        if 0 < read < fewest and fewest > 250:
            raise Overflow(f"the server read only {read} tokens of a longer prompt. {_WINDOW_ADVICE}")
        self._require_fit(request)
        if assembly.finish_reason == "length" or written >= max_tokens or (window and read + written >= window):
            error = CutOff(
                f"the reply was cut off at the token limit ({max_tokens}), so none of it was used.",
                "Your reply was cut off, and none of it was used. Try again with a shorter one.",
            )
            error.text = "" if "think>" in assembly.content else assembly.content
            error.is_crowded = bool(window and read > window / 2)
            raise error
        if assembly.finish_reason in ("content_filter", "abort", "error"):
            raise ServerFault(f"the server ended the reply early: {assembly.finish_reason}.")

    async def _ask(self, request: Request, max_tokens: int, is_agent: bool, deadline: float) -> Assembly:
        """Servers that lack `n` or log probabilities fail in many ways, and a reply is worth having without them."""
        body = wire.body(request, self.model.model, self.server, max_tokens, is_agent)
        try:
            assembly = await self._send(body, deadline)
        except ServerFault:
            if request.samples > 1:
                assembly = await self._ask(replace(request, samples=1), max_tokens, is_agent, deadline)
                self.server.has_refused_samples = True
                return assembly
            if "logprobs" not in body or self.server.has_given_logprobs:
                raise
            assembly = await self._ask(replace(request, wants_tokens=False), max_tokens, is_agent, deadline)
            self.server.logprobs_faults += 1
        else:
            self.server.has_given_logprobs |= "logprobs" in body
        return assembly

    async def _send(self, body: dict[str, Any], deadline: float) -> Assembly:
        retries = Retries(self.model, self.server, deadline)
        while True:
            await retries.when_server_allows()
            sent = self.server.refusals.applied_to(body)
            try:
                return await self._stream(json.dumps(sent).encode(), sent.get("n", 1))
            except http.NoConnection as error:
                await retries.after_no_connection(str(error))
            except http.BrokenConnection as error:
                await retries.after_fault(str(error))
            except _ErrorStatus as error:
                await self._recover(error, sent, retries)

    async def _recover(self, error: _ErrorStatus, sent: dict[str, Any], retries: Retries) -> None:
        """Return once the request may go again, or raise what the server's answer means."""
        status, said = error.status, error_words(error.body)
        cause = f"the server answered {status}: {said}"
        is_passing = status in (408, 429) or status >= 500
        if status in (401, 402, 403, 404, 405) or 300 <= status < 400:
            raise discovery.refusal(self.model, status, said)
        if status == 429 or (is_passing and error.retry_after is not None):
            await retries.after_rate_limit(cause, error.retry_after)
        elif status in discovery.NOT_READY:
            await retries.after_no_connection(cause)
        elif self.server.refusals.learn_limit(sent, error.body):
            return
        elif status == 413 or _TOO_LONG.search(said):
            raise Overflow(f"the prompt does not fit the model's context window: {said}")
        elif is_passing:
            await retries.after_fault(cause)
        elif not self.server.refusals.learn_field(sent, error.body):
            raise ToolsRefused(f"{cause} {_PARSER_ADVICE}") if "tool" in said and status == 400 else ServerFault(cause)

    async def _stream(self, body: bytes, samples: int) -> Assembly:
        assembly = Assembly(samples)
        async with self._session.request(f"{self.model.url}/chat/completions", body) as response:
            if response.status_code != 200:
                raise _ErrorStatus(response, discovery.read_json(await self._session.read_error(response)))
            try:
                if "json" in response.headers.get("content-type", ""):
                    assembly.take((await http.read_start(response, 20_000_000)).decode(errors="replace"))
                    return assembly
                async with aclosing(http.events(response)) as events:
                    async for data in events:
                        assembly.take(data)
                        if assembly.is_done:
                            break
            except ErrorEvent as error:
                kind = Overflow if _TOO_LONG.search(str(error)) else ServerFault
                raise kind(f"the server reported an error in mid-reply: {error}") from None
            except http.StreamError as error:
                raise ServerFault(f"the stream broke off in mid-reply, so none of it was used: {error}") from None
        if not assembly.finish_reason:
            raise ServerFault("the stream ended with no content or before the reply was finished, so none was used.")
        return assembly


def _whole_texts(request: Request, samples: Sequence[Assembly]) -> Iterator[str]:
    for one in samples:
        if one.finish_reason == "stop":
            with suppress(Unusable):
                yield _read(request, one, []).text


def _read(request: Request, assembly: Assembly, taken_ids: list[str]) -> Reply:
    shown = [message.text for message in request.messages if message.role != "assistant"]
    leaked, text = ("", assembly.content) if assembly.reasoning else leaks.split_thinking(assembly.content, shown)
    reasoning = assembly.reasoning or leaked
    for stop in request.stop:  # Not every server takes them.
        text = text.partition(stop)[0]
    calls: list[ToolCall] = []
    for raw in assembly.calls if request.tools else ():
        taken = {*taken_ids, *(call.id for call in calls)}
        call_id = raw.id if raw.id and raw.id not in taken else f"call_{len(taken)}_{len(request.messages)}"
        calls.append(ToolCall(call_id, raw.name or "unnamed", raw.arguments(), raw.extra))
    if request.tools and not calls and leaks.holds_call(text, reasoning, request.tools):
        raise Unusable(
            f"the model writes tool calls that the server does not parse. {_PARSER_ADVICE}",
            "Your tool call came through as plain text, so it was not run. Make the call again as a real tool call.",
        )
    if not calls and not text.strip():
        raise Unusable("the server's reply is empty: it has no content.", "Your reply was empty. Answer again.")
    return Reply(text, calls, reasoning, assembly.extra, assembly.tokens)
