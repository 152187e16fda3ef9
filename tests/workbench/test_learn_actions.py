"""The Learn view's actions, without a browser."""

import gzip
import os

import polars as pl
import pytest

import sepset as ss
from sepset.learning import cross_validate
from sepset.workbench.views.learn import jobs
from tests.support.analysis import QUICK, ended, table_of
from tests.support.workbench import Api, Refused, serving

ENDLESS = {"validate": False, "confidence": "bootstrap", "replicates": 10_000}


@pytest.fixture
def lawn(tmp_path):
    return table_of(ss.examples.sprinkler(), tmp_path / "lawn.csv")


def upload(api, path, contents=None, **options):
    if contents is not None:
        path.write_bytes(contents)
    return api("learn.upload", file=path, options=options)["table"]


def columns(table):
    return {column["name"]: column for column in table["columns"]}


def configured(api, **changes):
    api("learn.configure", changes=changes)
    return api("learn.study")["table"]


def test_columns_show_their_states_holes_and_bins(api, tmp_path):
    api.open()
    lines = [f"p{row};{'ja' if row % 4 else 'nein'};{'' if row < 3 else f'{row},5'};" for row in range(30)]
    text = "\r\n".join(["Umfrage;;;", "", "Nr;Größe;Gewicht;Leer", *lines])
    table = upload(api, tmp_path / "Praxis.csv", text.encode("cp1252"))
    assert columns(table)["Gewicht"] == {
        "name": "Gewicht",
        "use": "numbers",
        "span": [3.5, 29.5],
        "holes": 3,
        "numeric": True,
    }
    found = columns(configured(api, continuous="bins"))
    assert [column["use"] for column in found.values()] == ["identifier", "states", "bins", "empty"]
    assert found["Größe"]["states"] == [["ja", 22], ["nein", 8]]
    assert (found["Gewicht"]["holes"], [count for _, count in found["Gewicht"]["states"]]) == (3, [9, 9, 9])
    assert any("Praxis.csv" in notice for notice in table["notices"])
    assert str(api.server.workspace.folder) not in str(table)

    found = columns(configured(api, treatments=[["Gewicht", "cuts", [10]]], left_out=["Größe"]))
    assert (found["Gewicht"]["states"], found["Größe"]["use"]) == ([["<10", 7], [">=10", 20]], "out")


def test_each_kind_of_file_gives_the_same_columns(api, lawn, tmp_path):
    api.open()
    expected = upload(api, lawn)["columns"]
    ss.write_table(lawn, tmp_path / "lawn.parquet")
    ss.read_table(lawn).write_excel(tmp_path / "lawn.xlsx")
    (tmp_path / "lawn.csv.gz").write_bytes(gzip.compress(lawn.read_bytes()))
    for name in ("lawn.parquet", "lawn.xlsx", "lawn.csv.gz"):
        assert upload(api, tmp_path / name)["columns"] == expected


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("empty.csv", b"", "empty.csv is empty"),
        ("header.csv", b"a,b\n", "no rows below its header"),
        ("ragged.csv", b"a,b\n1,2\n1,2,3\n1,2\n1,2\n", "ragged.csv, line 3"),
        ("twice.csv", b"a,a\n1,2\n", "more than one column named 'a'"),
        ("book.xlsx", b"PK\x03\x04 and no more", "book.xlsx cannot be read as a workbook"),
    ],
)
def test_a_bad_table_is_refused_and_the_good_one_stays(api, lawn, tmp_path, name, contents, message):
    api.open()
    good = upload(api, lawn)
    with pytest.raises(Refused, match=message):
        upload(api, tmp_path / name, contents)
    assert api("learn.study")["table"] == good
    assert len(list((api.server.workspace.folder / api.id).glob("*.csv"))) == 1


def test_a_faulty_column_says_why_and_can_be_mended(api, tmp_path):
    api.open()
    lines = [f"{'unknown' if row == 7 else row * 1.5},{'ab'[row % 2]}" for row in range(50)]
    found = columns(upload(api, tmp_path / "w.csv", "\n".join(["Weight,Ward", *lines]).encode()))
    assert "'unknown' in row 8 of w.csv (line 9)" in found["Weight"]["error"]
    assert found["Ward"]["use"] == "states"
    with pytest.raises(Refused, match="'unknown'") as refused:
        api("learn.start", kind="learn")
    assert refused.value.error["variables"] == ["Weight"]
    assert columns(configured(api, missing=["unknown"]))["Weight"]["holes"] == 1


def test_counts_in_a_column_weigh_the_rows(api, tmp_path):
    api.open()
    upload(api, tmp_path / "days.csv", b"Rain,Days\nyes,30\nno,70\n")
    found = columns(configured(api, weights="Days"))
    assert (found["Rain"]["states"], found["Days"]["use"]) == ([["no", 70], ["yes", 30]], "weights")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"required": [["Rain", "Wet"], ["Wet", "Rain"]]}, "cannot all hold"),
        ({"required": [["Wet", "Rain"]], "tiers": [["Rain", 1], ["Wet", 2]]}, "later tier"),
        ({"treatments": [["Rain", "cuts", [3, 2]]]}, "rising"),
        ({"treatments": [["Rain", "width", [2.5]]]}, "whole number"),
        ({"folds": 1}, "from 2 to 100"),
        ({"method": "guess"}, "not a value"),
        ({"colour": "red"}, "takes"),
    ],
)
def test_settings_that_make_no_sense_change_nothing(api, lawn, changes, message):
    api.open()
    upload(api, lawn)
    before = api("learn.study")
    with pytest.raises(Refused, match=message):
        api("learn.configure", changes=changes)
    assert api("learn.study") == before


def test_the_checks_are_the_librarys_and_all_outlasts_a_restart(state_folder, tmp_path):
    path = table_of(ss.examples.asia(), tmp_path / "clinic.csv")
    with serving(state_folder) as server:
        (api := Api(server)).open()
        upload(api, path)
        api("learn.configure", changes={"target": "bronc", "aimed": False, "confidence": "posterior"})
        api("learn.start", kind="learn")
        assert ended(api)["state"] == "done"
        study, result, document = api("learn.study"), api("learn.result"), api.id
    expected, quality = cross_validate("auto", path, "bronc", aimed=False, folds=5), result["quality"]
    assert quality["model"]["accuracy"] == pytest.approx(expected.accuracy)
    assert quality["model"]["logLoss"] == pytest.approx(expected.log_loss)
    assert quality["baseline"]["accuracy"] == pytest.approx((pl.read_csv(path)["bronc"] == "no").mean())
    assert sum(map(sum, quality["confusion"])) == 2000
    chances = ss.average_models(path).arc_probabilities
    arcs = {(arc["from"], arc["to"]): arc["link"] for arc in result["confidence"]["arcs"]}
    assert arcs == pytest.approx({arc: chances[arc] + chances[arc[::-1]] for arc in ss.learn(path).dag.arcs})

    with serving(state_folder) as server:
        (api := Api(server)).switch(document)
        assert (api("learn.study"), api("learn.result")) == (study, result)


@pytest.mark.usefixtures("prompt_jobs")
def test_a_finished_job_leaves_newer_edits_and_the_users_model_alone(api, lawn):
    api.open(asia := ss.examples.asia())
    upload(api, lawn)
    api("learn.configure", changes=QUICK)
    api("learn.start", kind="learn")
    ended(api)
    job = api("learn.result")["id"]
    api("learn.use", job=job, automatic=True)
    assert api.model == asia

    api("learn.use", job=job)
    assert api.model == ss.learn(lawn)
    kept = next(entry for entry in api("documents.start")["recent"] if "before learning" in entry["title"])
    assert api.server.workspace.document(kept["id"]).current().snapshot.model == asia

    api("learn.configure", changes={"left_out": ["Cloudy"]})
    api("learn.start", kind="learn")
    document = api.server.workspace.document(api.id)
    edited = api.model.updated({"Note": ss.Table(["a", "b"], [0.5, 0.5])})
    document.commit(document.current(), api.snapshot.changed(model=edited), "Edit")
    api("documents.state")
    ended(api)
    api("learn.use", job=api("learn.result")["id"], automatic=True)
    assert api.model == edited


@pytest.mark.usefixtures("prompt_jobs")
def test_fitting_keeps_the_graph_and_infers_what_has_no_column(api, tmp_path):
    api.open(asia := ss.examples.asia())
    upload(api, path := table_of(asia, tmp_path / "clinic.csv"))
    api("learn.configure", changes={"left_out": ["either"], "target": "lung", "folds": 2, "replicates": 5})
    assert api("learn.overlap", columns=["SMOKE", "age"])["matched"] == ["smoke"]
    api("learn.start", kind="fit")
    ended(api)
    result = api("learn.result")
    api("learn.use", job=result["id"])
    assert api.model == ss.fit(asia, ss.read_table(path).drop("either"))
    assert result["quality"]["model"]["logLoss"] < result["quality"]["baseline"]["logLoss"]
    assert len(result["confidence"]["arcs"]) == 4  # Those that do not touch `either`.


@pytest.mark.usefixtures("prompt_jobs")
def test_a_dynamic_model_is_fitted_to_sequences(api, tmp_path):
    api.open(umbrella := ss.examples.umbrella())
    ss.write_table(umbrella.sample(30, seed=0, sequences=10).reverse(), path := tmp_path / "days.csv")
    upload(api, path)
    api("learn.configure", changes={"sequence": "sequence", "time": "step"})
    api("learn.start", kind="fit")
    assert ended(api)["state"] == "done"
    api("learn.use", job=api("learn.result")["id"])
    assert api.model == umbrella.fit(path, sequence="sequence", time="step")


@pytest.mark.usefixtures("prompt_jobs")
def test_a_job_that_fails_says_why_and_the_last_model_stays(api, tmp_path):
    api.open()
    wide = ss.Network({f"V{place}": ss.Table(["a", "b"], [0.5, 0.5]) for place in range(30)})
    upload(api, table_of(wide, tmp_path / "wide.csv", 50))
    api("learn.configure", changes=QUICK)
    api("learn.start", kind="learn")
    ended(api)
    first = api("learn.result")["id"]
    api("learn.configure", changes={"method": "exact"})
    api("learn.start", kind="learn")
    status = ended(api)
    assert (status["state"], "25" in status["error"]) == ("failed", True)
    assert api("learn.result")["id"] == first


def test_closing_the_server_ends_the_work(state_folder, lawn):
    with serving(state_folder) as server:
        (api := Api(server)).open()
        upload(api, lawn)
        api("learn.configure", changes=ENDLESS)
        api("learn.start", kind="learn")
        with pytest.raises(Refused, match="under way"):
            api("learn.start", kind="learn")
        with pytest.raises(Refused, match="Cancel that first"):
            upload(api, lawn)
        (process,), document = jobs._processes.values(), api.id
    assert process.poll() is not None
    with serving(state_folder) as server:
        (api := Api(server)).switch(document)
        assert api("learn.progress")["state"] == "interrupted"


def test_a_worker_ends_by_itself_when_its_server_is_gone(api, lawn):
    api.open()
    upload(api, lawn)
    api("learn.configure", changes=ENDLESS)
    api("learn.start", kind="learn")
    (process,) = jobs._processes.values()
    (claim,) = jobs._claims.values()
    claim.close()  # As the system does when the server is killed.
    assert process.wait(60) == 1


@pytest.mark.usefixtures("prompt_jobs")
def test_scoring_names_an_unknown_value_and_leaves_impossible_rows_empty(api, tmp_path):
    api.open(ss.examples.asia())
    (path := tmp_path / "new.csv").write_text("Land,tub,either,smoke\nNA,yes,no,yes\nDE,no,no,often\n")
    api("learn.upload_rows", file=path, options={})
    api("learn.score", targets=["bronc"])
    assert "'often'" in ended(api, "learn.scoring")["error"]
    api("learn.score", targets=["bronc"], unknown="missing")
    assert ended(api, "learn.scoring")["scores"]["impossible"] == 1
    scored = pl.read_csv(api("learn.save_scores", job=api("learn.scoring")["id"]))
    assert scored["Land"].to_list() == ["NA", "DE"]
    expected = ss.examples.asia().given({"tub": "no", "either": "no"})["bronc"]["yes"]
    assert scored["bronc=yes"].to_list() == [None, pytest.approx(expected)]


@pytest.mark.usefixtures("prompt_jobs")
def test_scores_that_are_out_of_date_are_not_given_and_removed_rows_leave_no_copy(api, tmp_path):
    api.open(ss.examples.sprinkler())
    (path := tmp_path / "new.csv").write_text("Name,Wet\nPrivate Person,yes\n")
    api("learn.upload_rows", file=path, options={})
    api("learn.score", targets=["Rain"])
    job = ended(api, "learn.scoring")["id"]
    with pytest.raises(Refused, match="Score them again"):
        api("learn.save_scores", job="an earlier one")
    api("build.delete_nodes", names=["Cloudy"])
    with pytest.raises(Refused, match="Score them again"):
        api("learn.save_scores", job=job)

    def copies():
        return sum(b"Private Person" in file.read_bytes() for file in folder.rglob("*") if file.is_file())

    folder = api.server.workspace.folder / api.id
    assert copies() == 2
    assert os.name == "nt" or folder.stat().st_mode & 0o077 == 0
    api("learn.remove_rows")
    assert (copies(), api("learn.rows"), api("learn.scoring")) == (0, None, {"state": None})


@pytest.mark.usefixtures("prompt_jobs")
def test_arcs_are_not_judged_on_the_rows_that_they_were_learned_from(api, lawn, tmp_path):
    def quality(kind):
        api("learn.start", kind=kind)
        ended(api)
        return api("learn.result")["quality"]

    api.open()
    upload(api, lawn)
    api("learn.configure", changes={"confidence": "none", "folds": 2})
    assert "model" in quality("learn")
    api("learn.use", job=api("learn.result")["id"])
    api("build.delete_nodes", names=["Cloudy"])
    upload(api, lawn)
    assert "learned from these very rows" in quality("fit")["error"]
    upload(api, table_of(ss.examples.sprinkler(), tmp_path / "other.csv", seed=1))
    assert "model" in quality("fit")


def test_a_second_server_leaves_the_first_ones_job_running(api, lawn, monkeypatch):
    api.open()
    upload(api, lawn)
    api("learn.configure", changes=ENDLESS)
    api("learn.start", kind="learn")
    with monkeypatch.context() as second_server:
        second_server.setattr(jobs, "_processes", {})
        second_server.setattr(jobs, "_claims", {})
        assert api("learn.progress")["state"] == "running"
        with pytest.raises(Refused, match="Cancel it there"):
            api("learn.cancel")
    assert api("learn.cancel")["state"] == "cancelled"


def test_cases_are_drawn_from_the_open_model(api):
    api.open(ss.examples.sprinkler())
    table = api("learn.draw", rows=4000)["table"]
    assert dict(columns(table)["Wet"]["states"])["yes"] / 4000 == pytest.approx(0.6471, abs=0.03)
    with pytest.raises(Refused, match="can be drawn"):
        api("learn.draw", rows=10**9)


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("NA,?", ["NA", "?"]),
        ("not known; -1,-9", ["not known", "-1", "-9"]),
        ('"-99,9", “a, b”', ["-99,9", "a, b"]),
        ("", []),
        ("98,99", None),
        ("NA, -999 -888", None),
    ],
)
def test_marks_are_read_as_typed_or_hold_up_the_work(api, lawn, text, marks):
    api.open()
    upload(api, lawn)
    api("learn.enter", name="missing", text=text)
    assert api("learn.study")["settings"]["missing"] == marks
    if marks is None:
        with pytest.raises(Refused, match="“Marks of a missing cell” cannot be"):
            api("learn.start", kind="learn")


def test_a_limit_that_clashed_with_a_rule_takes_hold_once_that_is_gone(api, lawn):
    api.open()
    upload(api, lawn)
    api("learn.configure", changes={"required": [["Rain", "Wet"], ["Sprinkler", "Wet"]]})
    api("learn.enter", name="max_parents", text="1")
    assert api("learn.study")["settings"]["max_parents"] is None
    api("learn.amend", name="required", without=[["Rain", "Wet"]], adding=[])
    assert api("learn.study")["settings"]["max_parents"] == 1


@pytest.mark.usefixtures("prompt_jobs")
def test_a_fit_leaves_the_ticked_variables_alone_under_their_new_names(api, lawn):
    api.open(ss.examples.sprinkler())
    upload(api, lawn)
    api("learn.configure", changes=QUICK)
    api("learn.fix", variable="Wet", wanted=True)
    api("build.rename_node", name="Wet", new_name="WET")
    before = api.model
    api("learn.start", kind="fit")
    ended(api)
    api("learn.use", job=api("learn.result")["id"])
    assert api.model == ss.fit(before, lawn, fixed=["WET"]) != ss.fit(before, lawn)


@pytest.mark.usefixtures("prompt_jobs")
def test_another_sheet_holds_other_rows(api, tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(book := tmp_path / "lawns.xlsx") as workbook:
        for seed, sheet in enumerate(["old", "new"]):
            ss.examples.sprinkler().sample(200, seed=seed).write_excel(workbook, sheet)
    api.open()
    upload(api, book, sheet="old")
    api("learn.configure", changes={"confidence": "none", "folds": 2})
    api("learn.start", kind="learn")
    ended(api)
    api("learn.use", job=api("learn.result")["id"])
    api("learn.reread", options={"sheet": "new"})
    api("learn.start", kind="fit")
    ended(api)
    assert "model" in api("learn.result")["quality"]


def test_deleting_a_document_ends_its_work_first(api, lawn):
    api.open()
    upload(api, lawn)
    api("learn.configure", changes=ENDLESS)
    api("learn.start", kind="learn")
    (process,) = jobs._processes.values()
    api.server.workspace.delete(api.id)
    assert process.poll() is not None
    assert not (api.server.workspace.folder / api.id).exists()
