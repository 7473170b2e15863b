description: A Rust package's or workspace's tests.
check: tests_ran
runner: cargo
timeout: 20m
