"""From users' files to a stream of records."""
