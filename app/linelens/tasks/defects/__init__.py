"""Surface defects on parts."""
