"""Every rule, as pure functions: data in, verdict out."""
