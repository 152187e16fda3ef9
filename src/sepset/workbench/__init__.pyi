from .widget import Widget as Widget
