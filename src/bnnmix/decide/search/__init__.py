"""What every search shares: where it may look, what it aims for, and how it climbs."""
