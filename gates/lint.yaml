description: No finding is new or silenced, the layout is kept, and the item's own findings are gone.
check: lint
timeout: 10m
