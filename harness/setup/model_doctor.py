"""Prove a model: it answers, obeys a schema, calls a tool, and its window fits."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from time import monotonic
from typing import Literal, NamedTuple

from msgspec.structs import replace

from harness.declaration.config import Model
from harness.declaration.lane import Agent, ModelLane, Repair
from harness.errors import HarnessError, Unreadable
from harness.formats import schema, user_schemas
from harness.host import http
from harness.host.secrets import Vault
from harness.model.client import Client
from harness.model.discovery import discover
from harness.model.messages import Message, Request, ToolSpec, Unreachable
from harness.model.wire import likely_tokens
from harness.tools import read_file
from harness.tools.context import parameters

_PATIENCE = 120
_TOKENS = 1000
_SYSTEM = Message("system", "You are being tested. Do exactly as asked.")
_SCHEMA = parameters({"colour": "string"})
# Room for the material and the reply, beyond the lane's prompt.
_HEADROOM = {"transform": 2000, "agent": 8000}


class Diagnosis(NamedTuple):
    level: Literal["ok", "warning", "fault"]
    subject: str
    text: str


async def examine_model(
    model: Model, lanes: Sequence[ModelLane], vault: Vault, on_demand: bool
) -> AsyncIterator[Diagnosis]:
    subject = f"model {model.name}"
    findings = []
    try:
        key = vault.reveal(model.secret) if model.secret else None
        async with asyncio.timeout(_PATIENCE), http.session(model.url, key) as session:
            model = replace(model, wait=min(model.wait, 2))
            client = Client(session, model, await discover(session, model, float("inf")))
            findings.append(_window(await client.window(), lanes, subject))
            findings.append(Diagnosis("ok", subject, await _obeys_a_schema(client)))
            findings.append(await _calls_a_tool(client, subject, any(isinstance(lane, Agent) for lane in lanes)))
            if any(isinstance(lane, Repair) for lane in lanes):
                findings.append(await _gives_log_probabilities(client, subject))
    except TimeoutError:
        findings.append(Diagnosis("fault", subject, f"it did not answer within {_PATIENCE}s. Check the server's log."))
    except HarnessError as error:
        is_expected = isinstance(error, Unreachable) and on_demand and model.name == "default"
        findings.append(Diagnosis("warning" if is_expected else "fault", subject, vault.mask(str(error))))
    for finding in findings:
        yield finding


async def _obeys_a_schema(client: Client) -> str:
    question = Message("user", 'Name one colour. Reply with JSON, as in {"colour": "red"}.')
    reply = await client.complete(Request([_SYSTEM, question], schema=_SCHEMA), _TOKENS, monotonic() + _PATIENCE)
    try:
        problems = user_schemas.problems(schema.parse_json(reply.text), _SCHEMA)
    except Unreadable as error:
        problems = [str(error)]
    if problems:
        raise HarnessError(
            f"it answers, but not by a schema ({problems[0]}). Use a server that supports response_format."
        )
    return f"{client.model.model} answers at {client.model.url}, and obeys a schema"


async def _calls_a_tool(client: Client, subject: str, is_needed: bool) -> Diagnosis:
    tool = ToolSpec("read_file", read_file.DESCRIPTION, read_file.PARAMETERS)
    request = Request([_SYSTEM, Message("user", "Call read_file on the path README.md.")], [tool], thinking=False)
    try:
        if (await client.complete(request, _TOKENS, monotonic() + _PATIENCE)).calls:
            return Diagnosis("ok", subject, "it calls a tool")
        problem = "it did not call a tool when asked. Check the server's tool-call parser, or set tool_calls: json."
    except HarnessError as error:
        problem = f"it cannot call a tool: {error}"
    return Diagnosis("fault" if is_needed else "warning", subject, problem)


async def _gives_log_probabilities(client: Client, subject: str) -> Diagnosis:
    """Several tokens are asked for, since a server that decodes speculatively may still tell of its first."""
    question = Message("user", "Count from 1 to 12, with commas between the numbers.")
    request = Request([_SYSTEM, question], thinking=False, wants_tokens=True)
    reply = await client.complete(request, _TOKENS, monotonic() + _PATIENCE)
    told = sum(len(token.text) for token in reply.tokens if token.choices)
    if told >= len(reply.text.strip()) * 0.9:
        return Diagnosis("ok", subject, "it gives log probabilities")
    advice = "If the server uses speculative decoding, that may be why. A small model needs them more than the speed."
    return Diagnosis("warning", subject, f"it does not give log probabilities, so repairs make fewer guesses. {advice}")


def _window(window: int | None, lanes: Sequence[ModelLane], subject: str) -> Diagnosis:
    if not window:
        return Diagnosis(
            "warning", subject, "the server does not report its window. Set context for it in harness.yaml."
        )
    for lane in lanes:
        if (
            needed := likely_tokens(Request([Message("user", lane.prompt + lane.memory)])) + _HEADROOM[lane.kind]
        ) > window:
            return Diagnosis(
                "fault", subject, f"its window is {window} tokens, and {lane.name} needs {needed}. Raise the server's."
            )
    return Diagnosis("ok", subject, f"its window of {window} tokens fits its lanes")
