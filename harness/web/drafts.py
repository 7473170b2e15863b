"""What the person has ticked and typed, and not yet acted on.

It is kept with the proposal. A browser's own storage belongs to one port, and to whatever is served there next.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import time

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace
from werkzeug.datastructures import MultiDict

from harness.formats.text import unix_lines
from harness.host import files
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.proposals import saved

_LARGEST = 1 << 30
_WRITING = threading.Lock()


class UnsavedEdit(Struct, frozen=True):
    text: str
    version: str
    """The version of the text that it started from."""
    at: float


class Draft(Struct, frozen=True):
    unticked: Sequence[str] = ()
    also_ticked: Sequence[str] = ()
    """Only departures are kept, so a file that is sent back afterwards does not stay ticked."""
    keep: bool = False
    reason: str = ""
    note: str = ""
    subject: str = ""
    edits: Mapping[str, UnsavedEdit] = {}

    def is_ticked(self, name: str, at_first: bool) -> bool:
        return name not in self.unticked if at_first else name in self.also_ticked

    def with_choices(self, form: MultiDict[str, str]) -> "Draft":
        ticked, at_first = set(form.getlist("only")), set(form.getlist("ticked_at_first"))
        texts = {field: unix_lines(form[field]) for field in ("reason", "note", "subject") if field in form}
        departures = {"unticked": sorted(at_first - ticked), "also_ticked": sorted(ticked - at_first)}
        return replace(self, keep="keep" in form, **departures, **texts)

    def without_ticks(self) -> "Draft":
        return replace(self, unticked=(), also_ticked=(), keep=False)

    def with_edit(self, part: str, form: MultiDict[str, str]) -> "Draft":
        if digest(text := unix_lines(form["text"])) == form.get("unedited"):
            return self.without_edit(part)
        version = form.get("shown", "").rpartition("-")[2]
        return replace(self, edits={**self.edits, part: UnsavedEdit(text, version, time())})

    def without_edit(self, part: str) -> "Draft":
        return replace(self, edits={name: edit for name, edit in self.edits.items() if name != part})


def _path(ledger: Ledger, proposal: AnyProposal) -> Path:
    return ledger.state.proposal(proposal.id) / "draft.json"


def read(ledger: Ledger, proposal: AnyProposal) -> Draft:
    try:
        return json.decode(files.read(_path(ledger, proposal), _LARGEST).data, type=Draft)
    except DecodeError:
        return Draft()


def update(ledger: Ledger, proposal: AnyProposal, change: Callable[[Draft], Draft]) -> None:
    with _WRITING:
        old = read(ledger, proposal)
        if (new := json.encode(change(old))) != json.encode(old) and saved.has_evidence(ledger, proposal):
            files.save(_path(ledger, proposal), new)
