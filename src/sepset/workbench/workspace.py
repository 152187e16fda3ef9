"""One user's documents, in a private folder."""

import json
import re
import shutil
import threading
import uuid
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from sepset.model.findings import Findings
from sepset.workbench.archive import Archive
from sepset.workbench.documents import Document
from sepset.workbench.findings import Known, checked_findings
from sepset.workbench.positions import made_roomy
from sepset.workbench.refusals import NotFoundError
from sepset.workbench.snapshots import Snapshot

MOST_IN_MEMORY = 16
MOST_STEPS_AT_FIRST = 4


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "workbench"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.launched_with: str | None = None
        """The document that the page shows first."""
        self.warming = threading.Event()
        """Set while kernels are being loaded or compiled in the background."""
        self._archive = Archive(self.folder / "work.sqlite3")
        self._documents = lru_cache(MOST_IN_MEMORY)(lambda identity: Document(self._archive, identity))
        self._closers: dict[Callable[[], object], None] = {}

    def create(self, model: Any, title: str, findings: Findings = (), method: str | None = None) -> Document:
        """Begin a document with `model`. The title serves while the model has no name."""
        model, stretch = made_roomy(model)
        steps = min(getattr(model, "steps", None) or Snapshot.steps, MOST_STEPS_AT_FIRST)
        snapshot = Snapshot(model, steps=steps, method=method, stretch=stretch)
        known = Known(checked_findings(snapshot.plain, findings))
        document = self.document(uuid.uuid4().hex)
        document.begin(title, snapshot.changed(known=known))
        return document

    def document(self, identity: str | None) -> Document:
        if identity is None or not re.fullmatch("[0-9a-f]{32}", identity):
            raise NotFoundError("There is no such document. Open a model first.")
        return self._documents(identity)

    def folder_of(self, document: Document) -> Path:
        """Return the folder in which views keep what belongs with a document."""
        (folder := self.folder / document.id).mkdir(mode=0o700, exist_ok=True)
        return folder

    def recent(self) -> list[dict[str, Any]]:
        """List the documents, the latest first. Of untouched copies of one model, only the latest is listed."""
        untouched, listed = set(), []
        for entry in self._archive.listing():
            worked = entry.revision > 0 or any((self.folder / entry.id).glob("*"))
            if worked or (entry.size and entry.origin not in untouched):
                listed.append(entry._asdict() | {"title": json.loads(entry.title), "worked": worked})
            if not worked:
                untouched.add(entry.origin)
        return listed

    def delete(self, identity: str) -> None:
        document = self.document(identity)
        self._archive.delete(document.id)
        shutil.rmtree(self.folder / document.id, ignore_errors=True)

    def on_close(self, closer: Callable[[], object]) -> None:
        """Call `closer` once when the server stops, however often it is named here."""
        self._closers[closer] = None

    def close(self) -> None:
        self._archive.close()
        while self._closers:
            self._closers.popitem()[0]()
