"""Land, count and reconcile proposals."""
