"""How good suggestions and risks are."""
