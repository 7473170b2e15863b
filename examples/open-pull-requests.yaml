# It runs only once harness.yaml has the secret forge-token.
description: Mend the failing tests of a team's repo. Each change that you accept becomes a pull request.
kind: agent
schedule: "0 4 * * 1-5"
repo: ~/src/widget
base: origin/main
fetch: true
reversibility: R1
landing: proposal
each: {failing_tests: tests}
max_pending: 10
tools: [read_file, search, edit_file, execute_code]
writes: ["src/**", "!test_*.py", "!*_test.py", "!conftest.py"]
prompt: Read the code that the failing tests call, find the fault, and mend it. Do not touch the tests.
gates: [tests, no-secrets]
budget: {time: 1h, tries: 3, turns: 20}
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", TEST_TIMEOUT: 20}
on_accept:
  command: [scripts/pull-request, open]
  status: [scripts/pull-request, status]
  retract: [scripts/pull-request, close]
  category: pull-request
  secrets: {TOKEN: forge-token}
