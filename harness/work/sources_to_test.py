"""What the source and the worker of `each: {untested: GATE}` both look at."""

from harness.code.codebase import Codebase
from harness.gates.lab import Lab
from harness.languages import LANGUAGES, is_test_path, language_of
from harness.policy import globs
from harness.work.site import MAX_INPUT_BYTES, Site


async def lab_of(site: Site) -> Lab:
    return await (await site.judge.ready_suite(site.listing_gate)).lab(site.area.base.commit)


async def codebase_of(site: Site) -> Codebase:
    """Read the lane's inputs and the tests, but none that is too large."""
    is_input, tree = globs.matcher(site.lane.inputs), await site.area.files()
    wanted = [path for path in tree if language_of(path) and (is_input(path) or is_test_path(path))]
    manifests = [name for language in LANGUAGES for name in language.toolchain.manifests]
    contents = await site.area.read([*wanted, *manifests])
    fitting = {path: data for path, data in contents.items() if len(data) <= MAX_INPUT_BYTES}
    return Codebase(filter(is_input, fitting), fitting.get)
