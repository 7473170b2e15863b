"""Doorways: the only code that touches processes, git, the sandbox, the network, locks and secrets."""
