"""Run tests under time limits, and learn what they do on a base. `gates/suite.py` judges a change by that."""
