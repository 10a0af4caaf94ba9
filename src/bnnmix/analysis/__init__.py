"""What can be learned about a fitted model."""
