"""The morning: see what happened, and decide."""
