"""What the tests and the benchmark share. Only the model's replies are scripted: all else is real."""
