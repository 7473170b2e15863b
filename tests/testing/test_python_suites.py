"""The gate never passes what the runner by itself fails. The other runners are in tests/live."""

import sys

import pytest

from tests.support import suites
from tests.support.projects import OUR_PYTHON
from tests.support.soak import size


@pytest.mark.parametrize("seed", range(size(1, 12)))
@pytest.mark.parametrize("dialect", [suites.PYTEST, suites.UNITTEST], ids=lambda dialect: dialect.runner)
def test_nothing_broken_passes(world, model, tosses, dialect, seed):
    keys = {"mounts": [sys.prefix], "env": OUR_PYTHON}
    suites.check_that_nothing_broken_passes(world, model, tosses, dialect, seed, lambda _: keys)
