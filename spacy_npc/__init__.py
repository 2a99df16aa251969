"""Constituency parsing for spaCy."""
