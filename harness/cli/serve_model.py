from shlex import join

import click

from harness import workspace as workspaces
from harness.cli.common import chosen_workspace, json_option, verb
from harness.cli.output import emit, say, warn
from harness.declaration.config import build_config
from harness.errors import UsageError
from harness.setup import serve


@verb("harness serve-model --backend llama-server --weights ~/models/qwen.gguf")
@click.option(
    "--backend", type=click.Choice(["vllm", "llama-server", "embedded"]), help="By default serve.backend, or vllm."
)
@click.option("--weights", help="A Hugging Face name, a folder, or a GGUF file.")
@click.option("--dry-run", is_flag=True, help="Only print the command.")
@json_option
async def command(backend: str | None, weights: str | None, dry_run: bool, as_json: bool) -> None:
    """Start vLLM, llama-server or the embedded model, on loopback.

    It serves the model named `default` in harness.yaml, at that model's url, until Ctrl-C.
    """
    try:
        config = workspaces.find(chosen_workspace()).config
    except UsageError:
        if chosen_workspace():
            raise
        config = build_config({})
    plan = serve.plan(config, backend, weights)
    if as_json:
        emit({"url": plan.model.url, "command": plan.argv, "env": plan.env})
    elif dry_run:
        say(join([*(f"{name}={value}" for name, value in plan.env.items()), *plan.argv]))
    if not dry_run:
        await serve.until_stopped(plan, warn)
