"""Labelled folders, as labelling tools write them."""
