"""`add-tests` keeps no test that depends on the clock, on chance or on the machine."""

import re
import sys

import pytest

from harness.code.codebase import Codebase
from harness.code.source import read_source
from harness.code.writing.purity import impure_lines, survey, switch_lines
from tests.support.cart import CART, OLD, RIGHT, SOURCE, names_in_the_change, project
from tests.support.model_server import material
from tests.support.projects import OUR_PYTHON, add_lane

SWITCHED = """\
from os import environ


def checked(function):
    def wrapper(*args):
        if environ.get("CART_IS_STRICT", "no") == "yes":
            raise ValueError(args)
        return function(*args)

    return wrapper


"""


@pytest.mark.parametrize(("behind_it", "outcome"), [("total|shipping", "proposed"), ("shipping", "no_change")])
def test_a_switch_bars_no_test_if_the_tests_of_the_base_pass_it_too(world, model, behind_it, outcome):
    project(world, SWITCHED + re.sub(rf"def ({behind_it})", r"@checked\n\g<0>", CART))
    model.script(RIGHT)
    world.run(outcome, lane="add-tests")
    assert "def wrapper" in material(model.requests[0])


@pytest.mark.parametrize(
    ("path", "code", "is_a_switch"),
    [
        ("a.py", 'def f():\n    if os.getenv("CART_DEBUG"):\n        return 1\n', True),
        ("a.js", "function f() {\n  if (process.env.CART_DEBUG) return 1\n}\n", True),
        ("a.go", 'func f() {\n\tif os.Getenv("CART_DEBUG") != "" {\n\t}\n}\n', True),
        ("a.py", 'def f():\n    return ON\nON = os.getenv("CART_DEBUG") == "1"\n', True),
        ("a.py", 'def f():\n    return ON\nON = os.getenv("CART_ON")\nON = False if ON in "0" else True\n', True),
        ("a.py", 'def f():\n    return ALL\nALL = [one for one in (os.getenv("CART_ALL") or "a")]\n', False),
        ("a.js", "function f() {\n  return ON\n}\nconst ON = !!process.env.CART_DEBUG\n", True),
        ("a.go", 'func f() bool {\n\treturn on\n}\nvar on = os.Getenv("CART_DEBUG") != ""\n', True),
        ("a.py", 'def f():\n    return ON\nON = os.getenv("CI") == "1"\n', False),
        ("a.py", 'def f():\n    return URL\nURL = os.getenv("CART_URL", "a")\n', False),
        ("a.py", 'def f():\n    return URL\nURL = "a" if os.getenv("CART_URL") == "" else "b"\n', False),
        ("a.py", 'def f():\n    if os.getenv("CI"):\n        return 1\n', False),
        ("a.py", 'def f():\n    if os.getenv("SET_BY_THE_LANE"):\n        return 1\n', False),
        ("a.py", 'def f():\n    if os.getenv("CART_DEBUG") or time.time():\n        return 1\n', False),
        ("a.py", "def f(name):\n    if os.getenv(name):\n        return 1\n", False),
        ("a.py", 'def f():\n    return os.getenv("CART_URL")\n', False),
    ],
)
def test_only_a_condition_on_an_unset_variable_of_the_project_is_a_switch(path, code, is_a_switch):
    assert switch_lines(read_source(path, code.encode()), ["SET_BY_THE_LANE"]) == ({2} if is_a_switch else set())


@pytest.mark.parametrize(
    ("call", "is_impure"), [("socket.inet_pton(socket.AF_INET, host)", False), ("socket.gethostbyname(host)", True)]
)
def test_only_what_asks_the_machine_is_impure(call, is_impure):
    source = f"import socket\n\n\ndef address(host):\n    return {call}\n"
    assert bool(impure_lines(read_source(SOURCE, source.encode()))) == is_impure


def test_a_test_that_reads_the_clock_does_not_take_the_others_with_it(world, model):
    dated = CART.replace("return 15", "return _year() // 1000") + "\n\ndef _year():\n    return time.gmtime().tm_year\n"
    project(world, f"import time\n{dated}")
    model.script("def test_heavy():\n    assert shipping(21) == 2\n\n\ndef test_light():\n    assert shipping(1) == 5")
    assert names_in_the_change(world) == {"test_light"}


def test_what_sets_up_the_tests_inside_a_package_may_ask_about_the_machine(world, model):
    set_up = 'import os\n\n\ndef _set_up():\n    if "CI" in os.environ:\n        print("CI")\n\n\n_set_up()\n'
    files = {"src/shop/__init__.py": "", "src/shop/cart.py": CART, "src/shop/test/__init__.py": set_up}
    repo = world.repo({**files, "src/shop/test/test_cart.py": OLD.replace("from cart", "from shop.cart")})
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=["tests"], budget={"tries": 1})
    model.script("def test_light():\n    assert shipping(1) == 5")
    assert names_in_the_change(world) == {"test_light"}


MACHINE = """\
CORES = os.cpu_count()
IS_MAY = date.today().month == 5
ON_WINDOWS = platform.system().startswith("Win")
IS_STRICT = os.getenv("CART_STRICT") == "1"
logger = logging.getLogger(os.getenv("APP_NAME"))
"""


def impure_in(files):
    return survey(Codebase(files, {path: code.encode() for path, code in files.items()}.get), ()).impure


@pytest.mark.parametrize(
    ("imports", "use", "is_impure"),
    [
        ("from shop.machine import CORES", "CORES", True),
        ("from shop.machine import CORES as N", "N", True),
        ("from shop.machine import *", "CORES", True),
        ("from shop import machine", "machine.CORES", True),
        ("import shop.machine", "shop.machine.CORES", True),
        ("from shop.pool import WORKERS", "WORKERS", True),
        ("from shop.machine import IS_MAY", "IS_MAY", True),
        ("from shop.machine import ON_WINDOWS, IS_STRICT, logger", "ON_WINDOWS, IS_STRICT, logger", False),
        ("from shop import machine", "other.CORES", False),
        ("from shop.fixed import CORES", "CORES", False),
    ],
)
def test_a_variable_is_impure_in_each_file_that_imports_it(imports, use, is_impure):
    files = {
        "shop/cart.py": f"{imports}\n\n\ndef size():\n    return {use}\n",
        "shop/pool.py": "from .machine import CORES\n\nWORKERS = 2 * CORES\n",
        "shop/machine.py": MACHINE,
        "shop/fixed.py": "CORES = 2\n",
    }
    assert impure_in(files) == ({"shop/cart.py": {5}} if is_impure else {})


@pytest.mark.parametrize(
    ("value", "is_impure"),
    [("logging.getLogger(os.getenv('A'))", False), ("os.getcwd() + '/a.log'", True), ("os.getenv('LOG_FILE')", True)],
)
def test_a_name_does_not_make_a_logger(value, is_impure):
    assert bool(impure_in({"a.py": f"LOG = {value}\n\n\ndef where():\n    return LOG\n"})) is is_impure


def test_a_default_export_is_impure_by_any_name():
    uses = "import began from './start.js'\nexport function since() {\n  return began\n}\n"
    assert impure_in({"start.js": "const start = Date.now()\nexport default start\n", "a.js": uses}) == {"a.js": {3}}


@pytest.mark.parametrize(
    ("set_up", "impure"),
    [
        ("start = time.Now()", {"b.go": {4}}),
        ("if now, err := os.Hostname(); err == nil { start = now }", {"b.go": {4}}),
        ("setStart(time.Now())", {"a.go": {3}}),
        ("conf.SetStart(time.Now())", {"a.go": {3}}),
        ("conf.Start = time.Now()", {"a.go": {3}}),
        ('if os.Getenv("CART_DEBUG") != "" { start = 1 }', {}),
        ("start = os.Exit", {}),
        ("_, _ = rand.Read(key[:])", {"a.go": {3}}),
        ("ticks <- time.Now()", {"a.go": {3}}),
        ("if true { start := 1; _ = start }; start = time.Now()", {"b.go": {4}}),
        ("var err error; start, err = time.Now(), nil", {"b.go": {4}}),
        ("now := time.Now(); start = now.UTC()", {"b.go": {4}}),
    ],
)
def test_what_go_sets_as_it_loads_is_impure_only_where_it_is_used(set_up, impure):
    uses = "\nfunc Year() int {\n\treturn year\n}\nfunc Fee() error {\n\treturn err\n}\n"
    files = {
        "a.go": f"package cart\nfunc init() {{\n\t{set_up}\n}}\n",
        "b.go": f"package cart\n{uses}var year = day / 365\nvar day = start.Day()\n",
        "other/c.go": "package other\nfunc First(start int) int {\n\treturn start\n}\n",
    }
    assert impure_in(files) == impure


def test_the_model_is_not_asked_if_merely_to_load_the_tests_reads_the_clock(world, model):
    project(world, f"import time\n{CART}\n\ndef _now():\n    return time.time()\n\n\nSTARTED = _now()\n")
    assert "through `return time.time()` at src/cart.py:" in world.run("no_change", lane="add-tests")["reason"]
    assert not model.requests
