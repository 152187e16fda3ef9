"""Install sepset as users do, into new environments outside the checkout, and use it there. `make check-install`."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import urllib.request
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
# Root may write anywhere, so it gives that up in order to meet a read-only folder as others do.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []


class Installation:
    def __init__(self, folder, *requirements):
        self.root, self.home = folder / "environment", folder / "home"
        self.home.mkdir()
        venv.create(self.root, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", self.root / "bin/python", "install", "--quiet"]
        pip.append("--no-compile")  # Bytecode is made as it is needed, outside the environment.
        self._variables = {"PATH": str(self.root / "bin"), "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
        subprocess.run([*pip, *requirements], cwd=folder, check=True)
        subprocess.run(["chmod", "-R", "a-w", self.root], check=True)

    def start(self, program, *arguments, home=None, **variables):
        """Start a program with nothing else on the path, so that no system Graphviz can help."""
        return subprocess.Popen(
            [*map(shutil.which, AS_A_USER[:1]), *AS_A_USER[1:], self.root / "bin" / program, *arguments],
            cwd=self.home,
            env=self._variables | variables | {"HOME": str(home or self.home)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *command, code=0, **options):
        with self.start(*command, **options) as process:
            out, err = process.communicate(timeout=300)
        assert process.returncode == code, err
        return err if code else out


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A folder with the sdist, and the wheel that was built from it."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, capture_output=True)
    return folder


def repository_of_the_work_tree(folder):
    """Commit the files as they stand to a new repository, and return its URL."""
    git = ["git", "--git-dir", folder, "--work-tree", ROOT, "-c", "user.name=sepset", "-c", "user.email=sepset"]
    subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)
    for command in (["add", "--all"], ["commit", "--quiet", "--no-gpg-sign", "--no-verify", "-m", "Snapshot"]):
        subprocess.run([*git, *command], cwd=ROOT, check=True)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="session", params=["wheel, newest libraries", "git, oldest libraries"])
def installed(request, tmp_path_factory):
    if request.param.startswith("wheel"):
        requirements = list(request.getfixturevalue("built").glob("*.whl"))
    else:
        declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
        source = repository_of_the_work_tree(tmp_path_factory.mktemp("repository"))
        requirements = [source, *(line.replace(">=", "==") for line in declared)]
    installation = Installation(tmp_path_factory.mktemp("user"), *requirements)
    yield installation
    subprocess.run(["chmod", "-R", "u+w", installation.root], check=True)


def test_the_sdist_holds_the_source_and_no_caches(built):
    with tarfile.open(next(built.glob("*.tar.gz"))) as archive:
        names = [name.partition("/")[2] for name in archive.getnames()]
    assert {"LICENSE", "README.md", "src/sepset/py.typed", "src/sepset/__init__.pyi"} <= set(names)
    assert not [name for name in names if "__pycache__" in name or name.startswith((".venv", "build/"))]


def test_sample_learn_and_query(installed):
    installed.run("sepset", "sample", "asia", "--rows", "20000", "--seed", "0", "-o", "cases.csv")
    installed.run("sepset", "learn", "cases.csv", "-o", "model.json")
    answer = json.loads(installed.run("sepset", "query", "model.json", "lung", "--given", "smoke=yes", "--json"))
    assert answer["marginals"]["lung"]["yes"] == pytest.approx(0.1, abs=0.015)
    assert not list(installed.root.rglob("*.nb[ci]"))


@pytest.mark.parametrize(("kind", "mark"), [("svg", b"<svg"), ("png", b"PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")])
def test_draw(installed, kind, mark):
    installed.run("sepset", "draw", "asia", "--given", "smoke=yes", "-o", f"asia.{kind}")
    assert mark in (installed.home / f"asia.{kind}").read_bytes()[:1000]


def test_serve_has_every_file_of_the_page(installed):
    source = ROOT / "src/sepset/workbench/static"
    files = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.suffix in (".js", ".css")]
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with installed.start("sepset", "serve", "asia", "--port", "0", "--no-browser") as server:
        try:
            address = server.stdout.readline().strip()
            folder = re.search(r'<script [^>]*src="([^"]*/)main.js', browser.open(address, timeout=60).read().decode())[
                1
            ]
            assert files
            for name in files:
                assert browser.open(urllib.request.urljoin(address, folder + name), timeout=60).status == 200
        finally:
            server.terminate()


def test_api_answers_once_it_has_printed_its_address(installed):
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    # It needs many kernels. Those of `.ci/run` serve if this Numba is the same, and otherwise it compiles its own.
    cache = {name: value for name, value in os.environ.items() if name in ("NUMBA_BOUNDSCHECK", "NUMBA_CACHE_DIR")}
    with installed.start("sepset", "api", "asia", "--port", "0", **cache) as server:
        try:
            address = server.stdout.readline().strip()
            question = json.dumps({"findings": {"smoke": "yes"}, "targets": ["lung"]}).encode()
            answer = json.load(client.open(f"{address}/query", question, timeout=300))
            assert answer["marginals"]["lung"]["yes"] == pytest.approx(0.1)
            assert "/predict" in json.load(client.open(f"{address}/openapi.json", timeout=60))["paths"]
        finally:
            server.terminate()


def test_an_export_runs_without_sepset(built, tmp_path):
    installation = Installation(tmp_path, f"{next(built.glob('*.whl'))}[onnx]", "onnxruntime")
    program = (
        "import numpy, onnxruntime; session = onnxruntime.InferenceSession('lung.onnx');"
        "print(session.run(['lung'], {'smoke': numpy.array(['yes'])})[0][0, 0])"
    )
    try:
        installation.run("sepset", "export", "asia", "-o", "lung.onnx", "--target", "lung", "--inputs", "smoke")
        assert float(installation.run("python", "-c", program)) == pytest.approx(0.1)
    finally:
        subprocess.run(["chmod", "-R", "u+w", installation.root], check=True)


def test_it_compiles_with_nowhere_to_keep_the_result(installed):
    program = (
        "import sys, sepset as ss; print(ss.examples.asia().sample(200_000, seed=0).height, 'numba' in sys.modules)"
    )
    assert installed.run("python", "-c", program, home=installed.root).split() == ["200000", "True"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_models_travel_to_other_processes_after_threads_have_run(installed, method):
    (installed.home / "parallel.py").write_text(
        "import multiprocessing, sys, sepset as ss\n"
        "def answers(model):\n"
        "    learned = ss.learn(rows := model.sample(200_000, seed=0))\n"
        "    return learned.given({'xray': 'yes'})['tub']['yes'], learned.predict(rows, ['lung'])['lung=yes'][0]\n"
        "if __name__ == '__main__':\n"
        "    here = answers(model := ss.examples.asia())\n"
        "    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:\n"
        "        print(pool.map_async(answers, [model] * 2).get(120) == [here] * 2)\n"
    )
    assert installed.run("python", "parallel.py", method).strip() == "True"


@pytest.mark.parametrize(
    ("extra", "program"),
    [
        ("sklearn", "import sepset.sklearn"),
        ("plot", "ss.drawing.plot_sensitivity(ss.diagnosis.sensitivity(ss.examples.asia(), 'lung'))"),
        ("notebook", "ss.workbench.Widget(ss.examples.asia())"),
        ("onnx", "ss.export(ss.examples.asia(), 'lung.onnx', ['lung'])"),
        ("dask", "import sepset.cli.app as a; exit(a.main('sample asia -n 5 --scheduler tcp://127.0.0.1:0'.split()))"),
    ],
)
def test_a_missing_extra_names_the_command_that_installs_it(installed, extra, program):
    assert f'pip install ".[{extra}]"' in installed.run("python", "-c", f"import sepset as ss; {program}", code=1)


def test_starting_loads_no_heavy_library(installed):
    program = "import sys, sepset.cli.app as app\ntry: app.main(['--help'])\nfinally: print(*sys.modules)"
    loaded = set(installed.run("python", "-c", program).split())
    assert "sepset" in loaded
    assert not loaded & {"numba", "numpy", "polars", "scipy", "starlette", "pygraphviz"}
