description: End the deprecation warnings that the tests raise from the project's own code, without silencing any.
kind: transform
schedule: "30 3 * * 1-5"
repo: ~/src/widget
reversibility: R1
landing: proposal
each: {warnings: tests}
inputs: ["src/**", "!test_*.py", "!*_test.py", "!conftest.py"]
format: code
prompt: >-
  The code below uses something that is deprecated. Use its replacement, so that the code does what it did before. Change
  nothing else, and do not filter or catch the warning.
thinking: false
gates: [tests, no-secrets]
max_pending: 10
budget: {time: 1h, tries: 6, attempts: 1}
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", TEST_TIMEOUT: 20}
