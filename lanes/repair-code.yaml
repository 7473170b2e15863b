description: For each test file that fails, ask about one definition, then several, and then set an agent on it.
kind: transform
schedule: "0 3 * * 1-5"
repo: ~/src/widget
reversibility: R1
landing: proposal
each: {failing_tests: tests}
inputs: ["src/**", "!test_*.py", "!*_test.py", "!conftest.py"]
format: code
prompt: Mend the code so that it does what it is meant to do, for every input.
# The agent's. Without this key, the lane stops at several definitions.
tools: [read_file, search, edit_file, execute_code]
gates: [tests, no-secrets]
# One attempt is enough, since the wider tries are told why the earlier ones failed.
budget: {time: 2h, items: 50, tries: 60, attempts: 1, turns: 30, tokens: 3000000}
max_pending: 50
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", TEST_TIMEOUT: 10}
