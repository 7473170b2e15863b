description: A Python project's tests, with pytest or unittest.
check: tests_ran
runner: pytest
timeout: 10m
