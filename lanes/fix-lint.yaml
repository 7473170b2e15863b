description: Mend the findings of ruff, mypy or go vet, one at a time, without silencing any or breaking a test.
kind: agent
schedule: "30 2 * * 1-5"
repo: ~/src/widget
reversibility: R1
landing: proposal
each: {findings: lint}
tools: [read_file, search, edit_file]
writes: ["{files}"]
prompt: >-
  A linter reports the finding below. Mend the code with edit_file, so that the finding goes away and the code does what
  it did before. Change as little as you can, and add no comment that silences the linter.
gates: [lint, tests, no-secrets]
max_pending: 10
budget: {time: 1h, tries: 3, turns: 12, command_time: 10m}
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", LINTERS: ruff, TEST_TIMEOUT: 20}
