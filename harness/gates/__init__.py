"""Judge a candidate with the fence and the gate chain."""
