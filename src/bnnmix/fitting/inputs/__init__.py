"""From a caller's columns to a network's inputs."""
