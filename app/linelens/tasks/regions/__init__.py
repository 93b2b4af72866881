"""Regions, by the general classical methods."""
