"""The experiments of both papers: one file a group of figures, with its claims."""
