"""How targets were measured, and how they are read."""
