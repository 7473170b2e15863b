description: For each bug that you queue with `harness ask`, or accept from add-tests, write a test that shows it, and then the fix.
kind: agent
schedule: "0 2 * * 1-5"
repo: ~/src/widget
reversibility: R1
landing: proposal
each: {accepted: add-tests, asked: true}
goal: reproduce
tools: [list_files, read_file, search, edit_file, write_file, execute_code]
writes: ["src/**", "tests/**"]
prompt: >-
  Fix the bug that is reported below. Find the code that it concerns, and the tests of that code.
  Mend the cause, for every input, with the smallest change that does so.
gates: [tests, no-secrets]
max_pending: 10
budget: {time: 2h, tries: 3, turns: 30}
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", TEST_TIMEOUT: 20}
