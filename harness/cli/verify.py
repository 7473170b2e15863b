from harness.cli.common import json_option, verb, workspace
from harness.cli.output import emit, say
from harness.ledger import store
from harness.review.verify import verify


@verb("harness verify")
@json_option
async def command(as_json: bool) -> int:
    """Check the ledger's hash chain, the branches and the inbox.

    Exits 1 on a finding. Each names its repair.
    """
    found = workspace()
    async with store.connect(found.state) as ledger:
        findings = await verify(found, ledger)
    if as_json:
        emit({"ok": not findings, "findings": [finding._asdict() for finding in findings]})
    elif not findings:
        say(("The ledger is sound, and agrees with the branches and the inbox.", "green"))
    for finding in () if as_json else findings:
        say((finding.problem, "red"), f"\n  Repair: {finding.repair}")
    return 1 if findings else 0
