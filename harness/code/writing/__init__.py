"""Write new tests for code that works: what to test, where the tests go, and how they read."""
