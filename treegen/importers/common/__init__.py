"""What the readers of all libraries share."""
