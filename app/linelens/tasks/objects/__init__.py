"""What the tasks that count separate objects share."""
