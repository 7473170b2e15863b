"""An agent's tools, one a file. Each has a `DESCRIPTION` and `PARAMETERS` for the model, and a `call`."""
