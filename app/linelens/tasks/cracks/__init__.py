"""Cracks in pavement and concrete."""
