"""Generated frames with exact truth, for training, tests and samples."""
