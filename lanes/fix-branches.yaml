description: For each branch that is red where the default branch is green, mend the code. Accept pushes to that branch.
kind: agent
schedule: "0 5 * * 1-5"
repo: ~/src/widget
base: "origin/renovate/*"
fetch: true
reversibility: R1
landing: proposal
each: {regressions: tests}
# This has the network, and runs the install scripts of whatever a branch pins.
setup: {command: uv sync --locked, inputs: [pyproject.toml, uv.lock, .python-version], outputs: [.venv]}
tools: [read_file, search, edit_file, write_file, execute_code]
writes: ["src/**", "!test_*.py", "!*_test.py", "!conftest.py"]
prompt: >-
  This branch has broken some tests. Mend the code so that they pass, and keep what the branch set out to do.
  If it raised a package, adapt the code to the new version, wherever it uses what has changed.
  Leave the pins as they are, and never weaken a test.
gates: [tests, no-secrets]
max_pending: 10
budget: {time: 1h, tries: 3, turns: 25, command_time: 10m}
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", TEST_TIMEOUT: 20}
