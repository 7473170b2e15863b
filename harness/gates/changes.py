"""Read both sides of the files that a candidate changes."""

from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.policy.fence import Changed


async def changed_files(area: WorkArea, candidate: Candidate) -> list[Changed]:
    async def content(mode: str, blob: str) -> bytes | None:
        return (await area.private.git.read([blob]))[0] if mode.startswith("100") else None

    return [
        Changed(file.path, await content(file.old_mode, file.old_blob), await content(file.new_mode, file.new_blob))
        for file in candidate.diff.files
    ]
