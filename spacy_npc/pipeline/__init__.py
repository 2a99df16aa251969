"""Everything that touches spaCy and Thinc."""
