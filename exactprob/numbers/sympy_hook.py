"""Keeps gmpy2's numbers exact in SymPy, which takes them for floats where python-flint is installed.

SymPy is slow to load, so this waits until someone imports it. wrapt has such a hook, but is slow to load too.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_CONVERTERS = "sympy.core.sympify"


def install() -> None:
    if _CONVERTERS in sys.modules:
        _register(import_module(_CONVERTERS))
    else:
        sys.meta_path.insert(0, _Hook())


class _Hook:
    """Finds that one module through the later finders, and stands in for its loader."""

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> Any:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if name == _CONVERTERS else ():
            spec: Any = finder.find_spec(name, path, target)
            if spec:
                spec.loader, self._loader = self, spec.loader
                return spec
        return None

    def create_module(self, spec: object) -> None:
        """None asks for an ordinary module."""

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _register(module)


def _register(module: ModuleType) -> None:
    from gmpy2 import mpq, mpz

    def exact(number: mpq | mpz) -> Any:
        from exactprob.numbers.sympy_bridge import as_sympy

        return as_sympy(mpq(number))

    module.converter.update({mpq: exact, mpz: exact})
