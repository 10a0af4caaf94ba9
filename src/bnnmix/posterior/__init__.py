"""What every inference method returns."""
