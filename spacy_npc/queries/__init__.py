"""Questions that are asked of a tree: patterns, roles, splitting, noun chunks and complexity."""
