"""Exact fractions, residues and closed forms for games of chance. The public API is `__all__`."""

from functools import cache

import lazy_loader

from exactprob.numbers import sympy_hook

__version__ = "0.4.0"

# Each name in __init__.pyi is imported on first use, so that a small command starts fast.
_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = cache(_imported)  # a step function may look a name up for every state

sympy_hook.install()
