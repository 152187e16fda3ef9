"""The page's files, all of them inside the package."""

import json
import re
from pathlib import Path

STATIC = Path(__file__).with_name("static")
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}  # Not the system's, which may be wrong.


def asset_files() -> dict[str, Path]:
    """Return every file that may be served, by its address. No other path is ever built from a request."""
    return {path.relative_to(STATIC).as_posix(): path for path in sorted(STATIC.rglob("*")) if path.suffix in TYPES}


def style_sheet(view: str = "*") -> str:
    """Return the shared styles and then those of one view, or of all."""
    sheets = sorted(STATIC.glob("styles/*.css")) + sorted(STATIC.glob(f"views/{view}/**/*.css"))
    return "\n".join(path.read_text("utf-8") for path in sheets)


def widget_module() -> str:
    """Return the widget's code as one module, which holds the sources of all that it imports, in order."""
    numbers: dict[Path, int] = {}
    sources: list[str] = []

    def add(path: Path) -> int:
        def link(found: re.Match[str]) -> str:
            return f'from "module:{add((path.parent / found[1]).resolve())}"'

        if path not in numbers:
            source = re.sub(r'\bfrom ?"(\.[^"]+)"', link, path.read_text("utf-8"))
            numbers[path] = len(sources)
            sources.append(source)
        return numbers[path]

    add(STATIC / "widget" / "mount.js")
    loader = (STATIC / "widget" / "loader.js").read_text("utf-8")
    return f"const MODULES = {json.dumps(sources)};\nconst STYLES = {json.dumps(style_sheet('explore'))};\n{loader}"
