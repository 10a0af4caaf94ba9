"""The exact posterior over a finite set of candidates."""
