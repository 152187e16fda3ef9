"""Run benchmark suites, all by default, and write the tables of each to results/.

A suite takes it that `sepset compile` has been run. A run of several suites begins with that.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from functools import partial
from importlib import import_module, metadata
from pathlib import Path

from benchmarks.harness import timed

RESULTS = Path(__file__).resolve().parent / "results"
SUITES = {
    "inference": "Exact inference",
    "wide": "Exact inference on wide models",
    "questions": "Prediction, explanations and samples",
    "explanations": "Explanations of wide models",
    "approximate": "Approximate inference",
    "learning": "Learning by score",
    "discovery": "Finding the true graph",
    "prediction": "Learning for a target",
    "independence": "Learning by tests",
    "hidden_causes": "Hidden causes and directions",
    "incomplete": "Learning from incomplete data",
    "intervals": "Credible intervals and curves",
    "coverage": "Coverage of 95% intervals",
    "averaging": "Model averaging",
    "monitoring": "A model in use",
    "decisions": "Decisions",
    "diagnosis": "Diagnosis",
    "causes": "Causes, troubleshooting and displays",
    "effects": "Effects from data",
    "continuous": "Continuous variables",
    "hybrid": "Equations and discretising",
    "risk": "Risk models",
    "continuous_learning": "Learning continuous models",
    "local_models": "Local models",
    "temporal": "Dynamic networks",
    "sequences": "Learning from sequences",
    "planning": "Planning over time",
    "sub_models": "Sub-models",
    "editing": "Editing",
    "formats": "Model files",
    "first_run": "First runs",
    "tables": "Tables",
    "large_tables": "Tables larger than memory",
    "cluster": "Clusters",
    "graphs": "Graphs",
    "survey": "Every public name",
    "service": "The service",
    "export": "Exported models",
    "workbench": "The workbench",
    "drawing": "Pictures",
}
ONE_THREAD = dict.fromkeys(["SEPSET_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
PACKAGES = [
    "sepset",
    "numba",
    "numpy",
    "polars",
    "pyagrum",
    "compiled-knowledge",
    "pytoulbar2",
    "pybnesian",
    "pgmpy",
    "hmmlearn",
    "cotengra",
    "flopsearch",
]


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = {package.name.lower().replace("_", "-"): package.version for package in metadata.distributions()}
    versions = [f"{name} {installed[name]}" for name in PACKAGES if name in installed]
    if shutil.which("Rscript"):
        bnlearn = subprocess.check_output(["Rscript", "-e", 'cat(format(packageVersion("bnlearn")))'], text=True)
        versions.append(f"bnlearn {bnlearn}")
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {platform.system()}. "
        f"Python {platform.python_version()}, {', '.join(versions)}."
    )


def run_each(names: list[str]) -> None:
    """Give each suite a process, so that none inherits another's memory or caches, or ends the run by failing."""
    subprocess.run([sys.executable, "-m", "sepset", "compile"], check=True)
    failed = []
    for name in names:
        done, taken = timed(partial(subprocess.run, [sys.executable, "-m", "benchmarks", name]))
        print(f"{name} {'failed after' if done.returncode else 'took'} {taken:.0f} s", flush=True)
        failed += [name] * bool(done.returncode)
    if failed:
        sys.exit(f"These suites failed: {', '.join(failed)}.")


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SUITES):
        sys.exit(f"There is no suite {unknown.pop()!r}. The suites are {', '.join(SUITES)}.")
    if len(names) != 1:
        run_each(names or list(SUITES))
        return
    os.environ.update(ONE_THREAD)
    import_module("sepset.runtime.kernels").allow_uncompiled(0)
    tables = import_module(f"benchmarks.{names[0]}").run()
    parts = [f"# {SUITES[names[0]]}", *(table.markdown() for table in tables), "## Machine", machine()]
    (RESULTS / f"{names[0]}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
