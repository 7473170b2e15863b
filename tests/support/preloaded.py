"""What the warm processes are forked with. Each megabyte that is loaded makes every fork slower."""

import gc
import pkgutil
from importlib import import_module

_IMPORTED_LATE = ("concurrent.futures.thread", "httpcore", "anyio._backends._asyncio", "markdown_it")
_SELDOM_USED = ("harness.__main__", "harness.web", "harness.gates.pytest_timeout")

import_module("tests.support.launcher")  # First, since it replaces the clock.
for module in pkgutil.walk_packages(import_module("harness").__path__, "harness."):
    if not module.name.startswith(_SELDOM_USED):
        import_module(module.name)
for name in _IMPORTED_LATE:
    import_module(name)
gc.freeze()
