"""Methods that turn a network and data into a posterior."""
