"""Photovoltaic modules and their cells."""
