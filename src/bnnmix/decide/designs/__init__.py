"""The first sheet of runs, before there are any results."""
