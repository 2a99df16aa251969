"""The one tree type, and what can be done to trees without a model or a Doc."""
