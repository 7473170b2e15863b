description: Do what you queue with `harness ask`, what you accept from draft-tasks, and the open boxes of TODO.md, without breaking a test.
kind: agent
schedule: "0 1 * * 1-5"
repo: ~/src/widget
reversibility: R1
landing: proposal
each: {checklist: TODO.md, accepted: draft-tasks, asked: true}
tools: [list_files, read_file, search, edit_file, write_file, execute_code]
writes: ["*.md", "!TODO.md", "src/**", "tests/**"]
keep_tests: true
prompt: >-
  Do the task below, and nothing else. Read the code that it concerns before you change it.
  Where it changes what the code does, add a test beside the others. Existing tests cannot be altered.
gates: [tests, no-secrets]
max_pending: 10
budget: {time: 2h, tries: 3, turns: 25}
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", TEST_TIMEOUT: 20}
