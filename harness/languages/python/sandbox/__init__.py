"""Programs that run in the sandbox, under the project's Python, which may be as old as 3.8 and has no harness."""
