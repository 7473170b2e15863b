description: Links and code survive, and so do numbers, less the few that a translation spells out.
check: preserves
tolerance: 0.25
