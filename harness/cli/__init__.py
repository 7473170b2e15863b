"""The command line. Each verb is a file here, imported only when it is used."""

import json
import sys
import tempfile
import traceback
from importlib import import_module

import click

from harness.cli.common import workspace_option
from harness.cli.encoding import use_utf8
from harness.cli.output import warn
from harness.errors import HarnessError, Refused, UsageError
from harness.host.ancestry import is_inside_a_run
from harness.policy.states import EXIT_CODES

SECTIONS = {
    "Set up": ("init", "demo", "doctor", "serve-model", "completion"),
    "Earn trust": ("check", "calibrate", "replay", "approve", "versions", "rollback"),
    "The night": ("install", "uninstall", "items", "ask", "run", "catch-up", "stop", "pause", "resume", "notify"),
    "The morning": (
        "status",
        "review",
        "queue",
        "show",
        "accept",
        "reject",
        "revise",
        "edit",
        "undo",
        "settle",
        "distill",
    ),
    "Other programs": ("mcp", "pair"),
    "The record": ("log", "verify", "prune", "measure"),
}
VERBS = [verb for verbs in SECTIONS.values() for verb in verbs]
ONLY_READ = frozenset({"check", "status", "queue", "show", "log", "verify", "versions", "completion"})


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return VERBS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, verbs in SECTIONS.items():
            commands = {verb: self.get_command(ctx, verb) for verb in verbs}
            with formatter.section(title):
                formatter.write_dl(
                    [(verb.ljust(11), one.get_short_help_str(70)) for verb, one in commands.items() if one]
                )


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]}, epilog="Example: harness demo")
@workspace_option
@click.version_option(package_name="lane-harness", prog_name="harness")
@click.pass_context
def cli(context: click.Context) -> None:
    """Leave an unreliable local model working overnight, and trust it as you trust a cron job."""
    if context.invoked_subcommand not in ONLY_READ and is_inside_a_run():
        raise Refused(
            f"`harness {context.invoked_subcommand}` is not available inside a run, or to a program that "
            "harness has started: starting, scheduling and deciding are the person's."
        )


def main() -> None:
    """Run the command line. An expected error becomes a message here, and a bug becomes a log file."""
    use_utf8()
    try:
        sys.exit(cli.main(prog_name="harness", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        _fail(error.format_message(), error.exit_code, shown=True)
    except (click.Abort, KeyboardInterrupt):
        _fail("stopped.", 130)
    except HarnessError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else EXIT_CODES[error.outcome] or 1)
    except UnicodeEncodeError:
        _fail("an argument or a file name is not valid UTF-8.", 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.", 1)
    except Exception as error:
        _fail(f"this is a bug in harness: {error!r}. The traceback is in {_log_bug()}", 1)


def _fail(message: str, code: int, shown: bool = False) -> None:
    if not shown:
        warn(f"harness: {message}")
    if "--json" in sys.argv[1:]:
        click.echo(json.dumps({"error": message, "exit_code": code}))
    sys.exit(code)


def _log_bug() -> str:
    with tempfile.NamedTemporaryFile("w", prefix="harness-bug-", suffix=".log", delete=False) as log:
        traceback.print_exc(file=log)
    return log.name
