"""Approve an R2 lane: show what it may do, and write the approval into the record and the lane's file."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration import commands
from harness.declaration.lane import GatedLane, HostScript, Script
from harness.declaration.sources import MAX_BYTES, File, LaneSource, read_document
from harness.errors import HarnessError, Refused
from harness.formats.text import decode_exactly, encode_exactly, newline_of, one_line, some
from harness.host import files
from harness.ledger.events import LaneApproved
from harness.ledger.store import Ledger
from harness.policy import launch, tools
from harness.policy.digest import approval_terms, digest
from harness.policy.launch import Cleared
from harness.run import approval
from harness.workspace import Workspace


class Approval(Struct, frozen=True):
    cleared: Cleared
    """The lane as it would be, once approved."""
    terms: dict[str, Any]
    files: dict[str, str]
    changes: list[str]
    warning: str
    before: bytes
    after: bytes

    @property
    def digest(self) -> str:
        return digest(self.terms)

    def powers(self) -> Iterator[str]:
        lane = self.cleared.lane
        yield f"run {f'on the schedule {lane.schedule}' if lane.schedule else 'when started'}, with nobody watching"
        yield from (f"read {repo}" for repo in lane.repos)
        yield from (f"send what it reads to {model.model} at {model.url}" for model in lane.models)
        yield from (f"read pages of {site}" for site in lane.sites)
        yield from (f"use the tool {tool}" for tool in lane.tools)
        if isinstance(lane, GatedLane) and lane.setup:
            yield f"run this on each base, in the sandbox and with the network: {commands.spell(lane.setup.command)}"
        secrets = dict(lane.secrets)
        if isinstance(lane, HostScript | Script):
            yield f"run {commands.spell(lane.command)}"
        if effect := lane.effect:
            gates, secrets = ", ".join(gate.name for gate in lane.gates), dict(effect.secrets)
            if effect.command is None:
                yield f"once {gates} pass, submit the form at {effect.form}, with the values that the model chooses"
            else:
                spelled = commands.spell(effect.command)
                yield f"once {gates} pass, give the output to this, outside the sandbox: {spelled}"
            yield (
                f"take it back with {commands.spell(effect.retract)}"
                if effect.retract
                else "NOT take it back: it has no retract"
            )
        yield from (f"hand that program the secret {name}, as {variable}" for variable, name in secrets.items())


def request(workspace: Workspace, ledger: Ledger, name: str) -> Approval:
    path = workspace.lane_files[name][0]
    before, source = files.read(path, MAX_BYTES).data, workspace.lane(name)
    if not tools.above_cap(source.document.entries.get("reversibility")):
        workspace.cleared(name)
        raise HarnessError(f"{name} is not an R2 lane, so it needs no approval.")
    terms = approval_terms(source)
    after, approved = _with_approval(source, before, digest(terms))
    # Approval answers one boundary. It never widens the tools, and never admits R3.
    if not isinstance(verdict := launch.clear(approved), Cleared):
        raise Refused("\n".join(map(str, verdict)))
    covered, written = approval.files_to_approve(workspace, ledger, source)
    last, warning = ledger.latest(LaneApproved, name), ""
    changes = list(_changes(last.terms, terms)) if last else ["this is its first approval"]
    if last and last.files is not None:
        edited = approval.changed_files(workspace, ledger, source, last.files)
        changes += (f"file {path} has changed" for path in edited if f"file {path}" not in terms)
    if written:
        changes.append(f"its programs have written {some(written)}, and may do so again")
    if last is None and "approved" in source.document.entries:
        warning = (
            f"{name} was approved elsewhere, and this workspace's record of it is empty. It does not know what the "
            "lane has sent, so it will send all that again. If it is a copy, let only one of the two run the lane."
        )
    return Approval(verdict, terms, covered, changes, warning, before, after)


def grant(workspace: Workspace, ledger: Ledger, asked: Approval) -> None:
    path = workspace.lane_files[asked.cleared.lane.name][0]
    if path.read_bytes() != asked.before:
        raise HarnessError(f"{path} changed while you were reading. Nothing was approved. Run approve again.")
    ledger.append(LaneApproved(asked.digest, asked.terms, asked.files), lane=asked.cleared.lane.name)
    files.save(path, asked.after)


def _changes(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    for key in sorted({*before, *after}):
        old, new = (
            one_line(json.dumps(terms[key], ensure_ascii=False), 300) if key in terms else "(none)"
            for terms in (before, after)
        )
        if before.get(key) != after.get(key):
            yield f"{key} has changed" if key.startswith(("file ", "gate ")) else f"{key}: {old} -> {new}"


def _with_approval(source: LaneSource, saved: bytes, value: str) -> tuple[bytes, LaneSource]:
    """The file with only `approved` set. Each way of writing it is checked by reading the result."""
    wanted = {**source.document.entries, "approved": value}
    for text in _edits(decode_exactly(saved), value):
        document = read_document(source.document.file, File(data := encode_exactly(text, saved)), "lane")
        if document.entries == wanted:
            return data, replace(source, document=document)
    raise HarnessError(f'{source.document.file} cannot be edited in place. Add this line yourself: approved: "{value}"')


def _edits(text: str, value: str) -> Iterator[str]:
    newline = newline_of(text)
    for found in re.finditer(r"""["']?approved["']? *:( *(?:"[^"\n]*"|'[^'\n]*'|[^\s,}#]*))""", text):
        yield f'{text[: found.start(1)]} "{value}"{text[found.end(1) :]}'
    yield f'{text}{"" if text.endswith(newline) else newline}approved: "{value}"{newline}'
    for found in re.finditer(r"^( *)kind *:", text, re.MULTILINE):
        yield f'{text[: found.start()]}{found[1]}approved: "{value}"{newline}{text[found.start() :]}'
    yield text.replace("{", f'{{"approved": "{value}", ', 1)
