"""Facial expressions and action units from photos and video, with how much of each face was seen."""

import lazy_loader

__version__ = "0.3.0"
# The names in `__init__.pyi` are imported on first use, so that `import mien` and `mien --help` are quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
