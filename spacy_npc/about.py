"""The package's version, which the build reads from here too."""

__version__ = "0.4.0"
