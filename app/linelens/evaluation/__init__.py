"""Scores of a method or model on a labelled folder."""
