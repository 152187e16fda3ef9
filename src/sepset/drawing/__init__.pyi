from .picture import Picture as Picture
from .placement import layout as layout
from .subjects import draw as draw
