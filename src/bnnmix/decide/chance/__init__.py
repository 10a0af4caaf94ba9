"""What every risk shares: how inputs vary, what passes, and the chance of failing."""
