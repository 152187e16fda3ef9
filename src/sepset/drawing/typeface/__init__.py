"""A font of last resort, so that pictures are legible on a server or in a container that has none."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

_VARIABLE = "FONTCONFIG_FILE"


@contextmanager
def fonts_configured() -> Iterator[None]:
    """Add this folder to the system's fonts, for the Fontconfig in pygraphviz's wheel, which starts once a process.

    That copy is old, and complains of newer systems' settings. Anything else said meanwhile is passed on.
    """
    if sys.platform != "linux":  # Other systems always have fonts.
        yield
        return
    theirs = os.environ.get(_VARIABLE)
    with tempfile.NamedTemporaryFile() as settings, tempfile.TemporaryFile() as heard:
        settings.write(os.fsencode(_settings(theirs or "fonts.conf")))
        settings.flush()
        os.environ[_VARIABLE], errors = settings.name, os.dup(2)
        os.dup2(heard.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(errors, 2)
            os.close(errors)
            del os.environ[_VARIABLE]
            os.environ.update({} if theirs is None else {_VARIABLE: theirs})
            heard.seek(0)
            os.write(2, b"".join(line for line in heard if not line.startswith(b"Fontconfig")))


def _settings(system: str) -> str:
    return (
        f'<fontconfig><include ignore_missing="yes">{escape(system)}</include>'
        f'<dir>{escape(str(Path(__file__).parent))}</dir><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>'
    )
