"""What one run records: facts go to the ledger for good, and the full text to a transcript that expires."""

import json
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from harness.errors import Outcome
from harness.formats.text import clip
from harness.host.secrets import Vault
from harness.host.state import State
from harness.ledger.events import Event, RunEnded, RunStarted, SecretUsed
from harness.ledger.progress import Meter, Progress
from harness.ledger.store import Ledger
from harness.policy.states import RunState, Topic

MAX_TRANSCRIPT_BYTES = 10_000_000
MAX_ENTRY_BYTES = 250_000


class Journal:
    def __init__(
        self, ledger: Ledger, run_id: str, lane: str, watch: Callable[[Progress], None] = lambda _: None
    ) -> None:
        self.ledger = ledger
        self.run_id = run_id
        self.lane = lane
        self.folder = ledger.state.run(run_id)
        self.vault = Vault({}, self.folder)
        """The workspace's, once the launch gate has been passed."""
        self.meter = Meter(ledger.state, run_id, watch)
        self._began = monotonic()
        self._written = 0

    @property
    def elapsed(self) -> float:
        return round(monotonic() - self._began, 3)

    def record(self, event: Event) -> None:
        self.ledger.append(event, self.run_id, self.lane, self.run_id)

    def start(self, event: RunStarted) -> None:
        self.ledger.append(event, self.run_id, self.lane, self.run_id, (Topic.RUN, RunState.RUNNING))

    def end(self, outcome: Outcome, event: RunEnded) -> None:
        self.ledger.append(event, self.run_id, self.lane, self.run_id, (Topic.RUN, outcome))

    def use_secret(self, name: str, consumer: str) -> str:
        value = self.vault.reveal(name)
        self.record(SecretUsed(name, consumer))
        return value

    def tell(self, kind: str, title: str, text: str = "") -> None:
        if self._written > MAX_TRANSCRIPT_BYTES:
            return
        entry = {
            "at": self.elapsed,
            "kind": kind,
            "title": self.vault.mask(title),
            "text": clip(self.vault.mask(text), MAX_ENTRY_BYTES),
        }
        self._written += len(line := json.dumps(entry))
        if self._written > MAX_TRANSCRIPT_BYTES:
            line = json.dumps({**entry, "kind": "note", "title": "The transcript is cut here, at 10 MB.", "text": ""})
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "transcript.jsonl").open("a") as transcript:
            transcript.write(line + "\n")

    def keep(self, name: str, data: bytes) -> None:
        """A file that expires with the transcript."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(self.vault.masked(data)[:MAX_TRANSCRIPT_BYTES])


def read_transcript(state: State, run_id: str) -> list[dict[str, Any]]:
    entries = []
    # It may have expired, or a crash may have cut its last line.
    with suppress(FileNotFoundError, ValueError), (state.run(run_id) / "transcript.jsonl").open() as transcript:
        for line in transcript:
            entries.append(json.loads(line))
    return entries
