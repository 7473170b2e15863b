"""How many faults get mended in a given time: by our lanes, by two agents, and by a plain script."""
