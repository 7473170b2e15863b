"""The append-only record, and the runs and proposals that are derived from it."""
