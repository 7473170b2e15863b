import click
from click.shell_completion import get_completion_class

from harness.cli.common import verb


@verb("harness completion bash > ~/.local/share/bash-completion/completions/harness")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """Print a script that completes commands, lanes, gates and ids."""
    completion = get_completion_class(shell)
    assert completion is not None
    click.echo(completion(click.get_current_context().find_root().command, {}, "harness", "_HARNESS_COMPLETE").source())
