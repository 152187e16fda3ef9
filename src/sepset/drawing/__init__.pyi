from .placement import layout as layout
