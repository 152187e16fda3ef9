"""What is timed, by area."""

from benchmarks.survey import peers  # noqa: F401  Registers the peers' inputs.
from benchmarks.survey.catalogue import (
    causes,
    clusters,
    commands,
    decisions,
    diagnosis,
    editing,
    files,
    graphs,
    judging,
    learning,
    models,
    pictures,
    questions,
    temporal,
)

AREAS = {
    "Graphs": graphs.ENTRIES,
    "Models": models.ENTRIES,
    "Questions": questions.ENTRIES,
    "Files and tables": files.ENTRIES,
    "Learning": learning.ENTRIES,
    "Judging and classifying": judging.ENTRIES,
    "Causes": causes.ENTRIES,
    "Diagnosis": diagnosis.ENTRIES,
    "Decisions": decisions.ENTRIES,
    "Time": temporal.ENTRIES,
    "Editing": editing.ENTRIES,
    "Pictures": pictures.ENTRIES,
    "Commands": commands.ENTRIES,
    "Executors": clusters.ENTRIES,  # Last, since a cluster uses the processor even while idle.
}
ENTRIES = {entry.name: entry for entries in AREAS.values() for entry in entries}
