description: A Node project's tests, with Vitest, Jest, Mocha or node:test.
check: tests_ran
runner: node
timeout: 10m
