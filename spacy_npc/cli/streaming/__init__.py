"""What `parse` and `search` share: records in, through a pipeline in batches, results out."""
