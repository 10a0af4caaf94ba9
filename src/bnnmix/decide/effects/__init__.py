"""What each input does: effects, read off the drawn functions."""
