"""Biological cells and nuclei."""
