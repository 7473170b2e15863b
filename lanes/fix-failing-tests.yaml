description: When a Python project's tests fail, try to mend the code. The tests themselves cannot be changed.
kind: agent
schedule: "0 4 * * 1-5"
repo: ~/src/widget
reversibility: R1
landing: proposal
tools: [read_file, search, edit_file, execute_code]
writes: ["src/**", "!test_*.py", "!*_test.py", "!conftest.py"]
when: gates_fail
prompt: Make the failing tests pass without touching them.
gates: [tests, no-secrets]
budget: {time: 30m}
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin"}
# If the repo has a virtual environment, add:
# mounts: [.venv]
