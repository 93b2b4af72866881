"""A production line: recipes, verdicts, the journal and delivery."""
