"""The shift-reduce parser: transitions, compiled beam search and torch networks."""
