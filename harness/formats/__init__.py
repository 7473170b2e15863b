"""File formats: bytes in, values out, and back."""
