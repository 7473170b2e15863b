"""`make bench`: ratios of medians, taken in one run against a scripted model on loopback."""
