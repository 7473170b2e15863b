import click

from harness.cli.common import verb, workspace
from harness.grants.session import INSTRUCTIONS, Session
from harness.host import mcp


@verb("harness mcp --as editor")
@click.option("--as", "grant", metavar="NAME", required=True, help="The grant in harness.yaml.")
async def command(grant: str) -> None:
    """Serve a grant over MCP, on standard input and output."""
    session = Session(workspace().root, grant)
    await mcp.serve(INSTRUCTIONS, session.offers, session.answer)
