"""How good a posterior or a fitted model is."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["problems"])
