"""Treebank recipes and splits."""
