"""Fine-tuning a pipeline on a few of its user's trees."""
