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
    other_tools,
    pictures,
    production,
    questions,
    real_tables,
    risk,
    sub_models,
    temporal,
)

AREAS = {
    "Graphs": graphs.ENTRIES,
    "Models": models.ENTRIES,
    "Questions": questions.ENTRIES,
    "Files and tables": files.ENTRIES,
    "Other tools' files": other_tools.ENTRIES,
    "Learning": learning.ENTRIES,
    "Labels and measurements": real_tables.ENTRIES,
    "Judging and classifying": judging.ENTRIES,
    "Causes": causes.ENTRIES,
    "Diagnosis": diagnosis.ENTRIES,
    "Decisions": decisions.ENTRIES,
    "Risk models": risk.ENTRIES,
    "Sub-models": sub_models.ENTRIES,
    "In production": production.ENTRIES,
    "Time": temporal.ENTRIES,
    "Editing": editing.ENTRIES,
    "Pictures": pictures.ENTRIES,
    "Commands": commands.ENTRIES,
    "Executors": clusters.ENTRIES,  # Last, since a cluster uses the processor even while idle.
}
ENTRIES = {entry.name: entry for entries in AREAS.values() for entry in entries}
