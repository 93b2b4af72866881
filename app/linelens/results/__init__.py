"""Label maps to components: geometry, masks, overlays and tables."""
