description: A Go module's tests.
check: tests_ran
runner: go
timeout: 10m
