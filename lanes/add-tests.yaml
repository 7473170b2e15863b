description: Write tests that catch faults which your tests miss, and report what looks like a bug.
kind: transform
schedule: "0 2 * * 1-5"
repo: ~/src/widget
reversibility: R1
landing: proposal
each: {untested: tests}
inputs: ["src/**", "!test_*.py", "!*_test.py", "!conftest.py"]
prompt: Write tests that the owner of this code would be glad to keep.
thinking: false
gates: [tests, no-secrets]
budget: {time: 1h, items: 500, tries: 2, attempts: 1, tokens: 5000000}
max_pending: 5
env: {PATH: ".venv/bin:/usr/local/bin:/usr/bin:/bin", TEST_TIMEOUT: 10}
