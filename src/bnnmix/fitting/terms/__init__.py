"""The terms that are added to the network: the user's trend, and a polynomial to choose from."""
