"""From measured rows, through a plan, to a fitted model. Nothing here needs scikit-learn."""
