"""Ways to merge several parsers' analyses of a sentence into one tree."""
