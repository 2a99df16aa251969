"""The networks and their Thinc architectures."""
