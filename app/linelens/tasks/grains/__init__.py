"""Touching grains and seeds."""
