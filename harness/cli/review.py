import sys

import click

from harness.cli.common import verb, workspace
from harness.cli.output import say
from harness.cli.review_session import Session


@verb("harness review --web")
@click.option("--web", is_flag=True, help="In a browser. The page is served on loopback until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The page's port. By default, a free one.")
@click.option("--no-open", is_flag=True, help="Only print the page's address.")
def command(web: bool, port: int, no_open: bool) -> None:
    """Go through the queue, one proposal at a time."""
    if web:
        from harness.web.server import serve

        serve(workspace().root, port, open_browser=not no_open, announce=lambda url: say(f"Reviewing at {url}"))
        return
    Session(sys.stdin.isatty() and sys.stdout.isatty()).run()
