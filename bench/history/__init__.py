"""Put the bugs of a repo's past back, one by one, and count those that are mended."""
