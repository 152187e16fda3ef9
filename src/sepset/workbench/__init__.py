"""The workbench in the browser (`sepset serve`), and its network view as a notebook widget."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
