description: The item's finding is gone, none is new, and none was silenced.
check: lint
timeout: 10m
