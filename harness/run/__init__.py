"""One run, from its start record to its end record. Begin at lifecycle.py."""
