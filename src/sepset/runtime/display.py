"""How objects show themselves in notebooks and terminals. This holds the library's only upward imports."""


class Shown:
    """Gives a class a picture or a table in notebooks."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        from sepset.drawing.display.notebook import html_of

        return html_of(self)


class Printed(Shown):
    """For a class whose `repr` is one line: `print` then shows its contents."""

    __slots__ = ()

    def __str__(self) -> str:
        from sepset.drawing.display.terminal import text_of

        return text_of(self)
