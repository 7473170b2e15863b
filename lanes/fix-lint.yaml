description: Mend the findings of the project's linters, a rule in a file at a time, without silencing any or breaking a test.
kind: transform
schedule: "30 2 * * 1-5"
repo: ~/src/widget
reversibility: R1
landing: proposal
each: {findings: lint}
writes: ["{files}"]
format: code
prompt: >-
  A linter reports a finding in the code below. Mend it, so that the code does what it did before. Change as little as you
  can, and add no comment that silences the linter.
thinking: false
gates: [lint, tests, no-secrets]
max_pending: 10
budget: {time: 1h, tries: 2, attempts: 2}
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", LINTERS: ruff, TEST_TIMEOUT: 20}
