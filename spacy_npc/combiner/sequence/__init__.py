"""Yang et al.'s (2017) combiner: from several linearised trees to one."""
