"""The chart combiner: a learned correction to the vote, from the members and from the words."""
