"""Open a model file of any kind or version."""
