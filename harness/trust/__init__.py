"""Measure gates and lanes, and approve what may leave the machine."""
