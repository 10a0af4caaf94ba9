"""Whether every interval that bnnmix prints holds as often as it says."""
