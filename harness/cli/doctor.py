from harness.cli.common import json_option, opened, verb
from harness.cli.output import coloured, emit, say
from harness.setup.doctor import examine


@verb("harness doctor")
@json_option
async def command(as_json: bool) -> int:
    """Try the sandbox, models, repos, gates and timers.

    Each fault comes with its fix. Exits 1 on a fault.
    """
    findings = []
    async with opened() as (workspace, ledger):
        async for finding in examine(workspace, ledger):
            findings.append(finding)
            if not as_json:
                say(
                    coloured(finding.level),
                    " " * (9 - len(finding.level)),
                    (finding.subject, "bold"),
                    f": {finding.text}",
                )
    is_sound = all(finding.level != "fault" for finding in findings)
    if as_json:
        emit({"ok": is_sound, "checks": [finding._asdict() for finding in findings]})
    return 0 if is_sound else 1
