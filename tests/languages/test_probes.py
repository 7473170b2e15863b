"""Probes, in programs that are really run. A line's comment says whether it `ran` or stayed `idle`."""

import subprocess
import sys

import pytest

from harness.languages import language_of
from tests.support.rust import rust_home

PYTHON = '''#!/usr/bin/env python
"""Docs."""
from __future__ import annotations

import contextlib  # ran
from typing import TYPE_CHECKING  # ran
from unittest import mock  # ran

if TYPE_CHECKING:
    import nowhere
TABLE = {  # ran
    "a": 1,  # ran
    # A comment.
}
double = lambda x: 2 * x  # idle
triple = lambda x: 3 * x  # ran


@contextlib.contextmanager  # idle
def uncalled(  # idle
    a=1,  # idle
):
    """Docs."""
    yield a  # idle


def only_docs():  # ran
    """Kept."""


def stub(): ...


class Shape:  # ran
    size: int

    def area(self): return 1  # idle


def branches(x):  # ran
    def inner():  # idle
        return 1  # idle

    if x > 1:  # ran
        return "big"  # idle
    elif (y := x) == 1:  # ran
        z = """  # ran
        text  # ran
        """  # ran
    else:  # idle
        z = 0  # idle
    for a in y, 2:  # ran
        while(True): break  # ran
    try:  # ran
        with contextlib.nullcontext(1) as one, contextlib.nullcontext():  # ran
            pass  # ran
        with contextlib.nullcontext() if x else None as other:  # ran
            pass  # ran
    except KeyError:  # idle
        raise  # idle
    finally:  # ran
        del z  # ran
    match x, y:  # ran
        case 0, _:  # idle
            return 0  # idle
        case _:  # ran
            return triple(x)  # ran


only_docs()  # ran
with mock.patch("builtins.open"), mock.patch("os.write"), mock.patch("builtins.__import__"):  # ran
    results = [branches(1) for _ in range(3)]  # ran
print(results, __doc__, only_docs.__doc__, uncalled.__doc__, branches.__code__.co_firstlineno)  # ran
'''
GO = """// Package main is a sample.
package main

import "fmt" // ran

type pair struct {
	a int
}

var table = map[string]int{ // ran
	"a": 1, // ran
}

var double = func(x int) int { return 2 * x } // idle

func (p pair) uncalled( // idle
	x int, // idle
) int { // idle
	return x // idle
}

func empty() {} // ran

func sign(x int) int { // ran
	if y := x; y > 1 { // ran
		return 1 // idle
	} else if y < 0 { // ran
		return -1 // idle
	} else { // ran
		return 0 // ran
	} // A comment.
}

func main() { // ran
	defer func() { // ran
		empty() // ran
	}()
outer: // ran
	for i := 0; i < 2; i++ { // ran
		switch sign(i) { // ran
		case 0: // ran
			continue outer // ran
		case 7: // idle
		default: // idle
			fallen() // idle
		}
		break // idle
	}
	goto end // ran
end: // ran
	select { // ran
	case <-make(chan int): // idle
	default: // ran
	}
	fmt.Println(table) // ran
}

func fallen() { panic(1) } // idle
"""
RUST = """//! Docs.
#![deny(warnings)]
use std::fmt::Debug;

const fn known() -> u8 {
    1
}

/// Docs.
#[inline]
fn branches(x: u8) -> impl Debug { // ran
    let twice = |n: u8| 2 * n; // ran
    let _never = || x; // idle
    #[cfg(windows)]
    println!("no"); // idle
    if x > 1 { // ran
        return 0; // idle
    } else if x == 1 { // ran
        println!("{}", inner::one()); // ran
    } else { // idle
        unreachable!() // idle
    }
    match x { // ran
        0 => 1, // idle
        _ => twice(x), // ran
    }
}

mod inner {
    pub fn one() -> u8 { 1 } // ran
}

fn main() { // ran
    println!("{:?} {}", branches(known()), line!()); // ran
}
"""
SCRIPT = """#!/usr/bin/env node
'use strict'
const table = { // ran
  a: 1, // ran
}
;[1].forEach(x => x) // ran
const double = x => 2 * x // idle
const wrap = x => y => // ran
  ({ x, y }) // ran
const uncalled = function ( // idle
  a, // idle
) {
  return a // idle
};
class Base {} // ran
class Shape extends Base { // ran
  constructor() { // ran
    super() // ran
  }
  area() {} // idle
}
function isStrict() { // ran
  'use strict'
  return hoisted(this) // ran
  function hoisted(self) { return self === undefined } // ran
}
function branches(x) { // ran
  if (x > 1) // ran
    return 'big' // idle
  else if (x < 0) return 'small' // ran
  else // ran
    x++ // ran
  outer: // ran
  for (let i = 0; i < 2; i++) // ran
    for (const j of [1]) continue outer // ran
  do x++; while (x < 3) // ran
  try { // ran
    switch (x) { // ran
      case 0:
      case 1: { // idle
        break // idle
      }
      default: // ran
        return wrap(x)(1) // ran
    }
  } catch { // idle
  } finally { // ran
  }
}
const sent = new Function(`return (${isStrict})()`) // ran
console.log(branches(1), branches(1), new Shape(), isStrict(), sent()) // ran
"""
TYPESCRIPT = """import type { A } from './a'
export interface B { a: A }
export type C =
  | 1
declare const d: number
export function f(a: string): void
export function f(a: unknown) {} // idle
export abstract class E { // ran
  size: number
  abstract area(): number
}
"""


def marked(source, *marks):
    return {number for number, line in enumerate(source.split("\n"), 1) if line.endswith(marks)}


def probed(name, source, log="/nowhere/log", lines=None):
    code = source if isinstance(source, bytes) else source.encode()
    return language_of(name).with_probes(code, lines or range(1, code.count(b"\n") + 2), str(log), f"é/{name}")


def lines_of(result, tokens=None):
    return {line for token in (result.lines if tokens is None else tokens) for line in result.lines[token]}


def output(command, path, code):
    path.write_bytes(code)
    finished = subprocess.run([*command, path], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.mark.parametrize(
    ("name", "source", "command"),
    [
        pytest.param("a.py", PYTHON, [sys.executable], id="python"),
        pytest.param("a.py", PYTHON.replace("\n", "\r\n"), [sys.executable], id="crlf"),
        pytest.param("a.go", GO, ["go", "run"], marks=pytest.mark.live, id="go"),
        pytest.param("a.cjs", SCRIPT, ["node"], marks=pytest.mark.live, id="commonjs"),
        pytest.param("a.mjs", SCRIPT, ["node"], marks=pytest.mark.live, id="module"),
    ],
)
def test_a_probe_fires_once_if_its_line_runs_and_changes_nothing_else(tmp_path, name, source, command):
    log, path = tmp_path / 'the "log" é', tmp_path / name
    expected = output(command, path, source.encode())
    result = probed(name, source, log)
    assert output(command, path, result.code) == expected
    tokens = log.read_text().splitlines()
    assert len(tokens) == len(set(tokens))
    assert lines_of(result, tokens) == marked(source.replace("\r", ""), " ran")
    assert output(command, path, probed(name, source, tmp_path / "no/folder").code) == expected


@pytest.mark.live
def test_a_probe_in_rust_fires_likewise(tmp_path):
    command = ["sh", "-c", f'PATH="{rust_home()}/bin:$PATH" rustc -o "$0.out" "$0" && "$0.out"']
    test_a_probe_fires_once_if_its_line_runs_and_changes_nothing_else(tmp_path, "a.rs", RUST, command)


@pytest.mark.parametrize(
    ("name", "source"),
    [("a.py", PYTHON), ("a.go", GO), ("a.js", SCRIPT), ("a.tsx", SCRIPT), ("a.ts", TYPESCRIPT), ("a.rs", RUST)],
)
def test_each_line_of_code_alone_gets_one_probe_and_no_other_line_gets_any(name, source):
    with_code = marked(source, " ran", " idle")
    assert lines_of(probed(name, source)) == with_code
    for line in range(1, source.count("\n") + 1):
        result = probed(name, source, lines=[line])
        if line in with_code:
            assert result.lines == {f"é/{name}:0": [line]}
        else:
            assert result == (source.encode(), {})


@pytest.mark.parametrize(
    ("head", "added_lines"),
    [
        (b"", 1),
        (b"\xef\xbb\xbf", 1),
        (b"# A comment.\n", 0),
        (b"#!/bin/python\n\n", 0),
        (b"import os\n", 0),
        (b"# A comment.\n# coding: latin-1\n", 1),
        (b"# coding: latin-1\n('caf\xe9'\n 's')\n", 0),
    ],
)
def test_python_keeps_its_head_and_if_it_can_its_line_numbers(tmp_path, head, added_lines):
    source = head + b"def f():\n    return 1\nprint(f.__code__.co_firstlineno, ascii(__doc__), f())"
    line, rest = output([sys.executable], tmp_path / "a.py", source).split(" ", 1)
    result = probed("a.py", source, tmp_path / "log")
    assert output([sys.executable], tmp_path / "a.py", result.code) == f"{int(line) + added_lines} {rest}"
    assert set((tmp_path / "log").read_text().splitlines()) == set(result.lines) != set()


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "def f():\nreturn 1\n"),
        ("a.py", "@numba.njit\ndef f():\n    return 1\n"),
        ("a.go", "package a\nfunc f() {\n"),
        ("a.go", "func f() {}\n"),
        ("a.js", "f(\n"),
        ("a.d.ts", "export const a: number\n"),
    ],
)
def test_code_that_cannot_take_a_probe_is_left_as_it_is(name, source):
    assert probed(name, source) == (source.encode(), {})
