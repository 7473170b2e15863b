import os


def size(quick, long):
    """`make test` takes the quick figure, and `make soak` the long one."""
    return long if os.environ.get("HARNESS_SOAK") else quick
