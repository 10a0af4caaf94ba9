"""One untuned model of each kind, as a function of X, y and X_new.

Inputs and numeric targets come standardised. A classifier's columns are the sorted labels.
Nothing here imports bnnmix, since some peers run in the environment that `make peers` sets up.
"""
