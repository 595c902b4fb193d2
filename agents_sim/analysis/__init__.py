"""How wrong trust was, and how well things went."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["plots", "slides"])
