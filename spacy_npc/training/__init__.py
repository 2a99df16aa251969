"""Training: `plans.py` says what to train, `loop.py` trains it, and `resuming.py` has the one rule
by which long jobs go on. The rest makes the data that they read, or builds on what they write."""
