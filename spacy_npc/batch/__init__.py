"""Running a pipeline over a corpus: files in, results out.

`reading.py` makes records of the files, `workers.py` has a `Job` parse them, and `parsing.py`,
`searching.py` and `measuring.py` make the commands' results.
"""
