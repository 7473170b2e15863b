"""How many faults do the tests that a tool writes in an hour catch?"""
