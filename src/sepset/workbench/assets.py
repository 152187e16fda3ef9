"""The page's files, all of them inside the package."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}  # Not the system's, which may be wrong.


def asset_files() -> dict[str, Path]:
    """Return every file that may be served, by its address. No other path is ever built from a request."""
    return {path.relative_to(STATIC).as_posix(): path for path in sorted(STATIC.rglob("*")) if path.suffix in TYPES}


def style_sheet() -> str:
    """Return all the styles in one sheet, those of the views last."""
    return "\n".join(path.read_text("utf-8") for path in sorted(STATIC.glob("styles/*.css")) + _view_styles())


def _view_styles() -> list[Path]:
    return sorted(STATIC.glob("views/**/*.css"))
