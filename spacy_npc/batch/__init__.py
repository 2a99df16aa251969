"""Running a pipeline over a corpus: in order, in several processes, and resumably."""
