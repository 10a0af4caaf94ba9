"""The infinite-width limit."""
