"""What LineLens finds: one package a task, one file a method."""
