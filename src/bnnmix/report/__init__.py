"""One self-contained page on whether a fitted model can be trusted."""
