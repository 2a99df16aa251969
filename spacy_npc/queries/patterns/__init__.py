"""Pattern languages that find nodes in trees."""
