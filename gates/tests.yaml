description: A Python project's tests all pass, and no fewer ran than on the base.
check: tests_ran
command: [run-tests, .harness-junit.xml]
report: .harness-junit.xml
timeout: 10m
