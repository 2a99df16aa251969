"""Measures of agreement between gold and predicted trees."""
