"""What an approximate posterior misses, measured against a reference."""
