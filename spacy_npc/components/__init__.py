"""The pipeline components, and what they share."""
