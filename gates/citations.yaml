description: Every commit, path, line and quote that is cited is in the evidence, and at least one is.
check: citations
