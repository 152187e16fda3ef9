import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

import sepset as ss
from sepset.editing import move_nodes
from sepset.workbench import archive
from sepset.workbench.calls import Call
from sepset.workbench.positions import positions_of
from tests.support.workbench import Api, Refused, serving


def observe(api, variable, value="yes"):
    return api("explore.observe", variable=variable, kind="state", value=value)


def edit(api, model, **renamings):
    Call(api.server.workspace, api.id, api.revision).commit(model, "Edit", **renamings)
    api("documents.state")


def reopened(api, tmp_path, extension="json", **choices):
    path = tmp_path / f"saved.{extension}"
    path.write_bytes(api("documents.save_as", name="saved", extension=extension, **choices))
    return ss.load(path)


def test_undo_and_redo_walk_through_findings_moves_and_edits(api):
    api.open(asia := ss.examples.asia())
    x, y = positions_of(api.model)["lung"]
    observe(api, "smoke")
    api("documents.move", offsets=[["lung", 30, -5]])
    edit(api, api.model.without("xray"))
    history = [
        (asia, {}, (x, y)),
        (asia, {"smoke": "yes"}, (x, y)),
        (asia, {"smoke": "yes"}, (x + 30, y - 5)),
        (asia.without("xray"), {"smoke": "yes"}, (x + 30, y - 5)),
    ]
    for way, steps in [("undo", history[-2::-1]), ("redo", history[1:])]:
        for step in steps:
            api(f"documents.{way}")
            assert (api.model, api.snapshot.findings, positions_of(api.model)["lung"]) == step
        with pytest.raises(Refused, match=f"nothing to {way}"):
            api(f"documents.{way}")
    api("documents.undo")
    observe(api, "dysp")
    assert (api.document["undo"], api.document["redo"]) == ("Enter dysp = yes", None)


def test_the_oldest_steps_go_and_take_only_their_own_contents(api, monkeypatch):
    monkeypatch.setattr(archive, "MOST_STEPS", 3)
    api.open(ss.examples.asia())
    for _ in range(6):
        api("documents.move", offsets=[["lung", 1, 0]])
    for _ in range(3):
        api("documents.undo")
    assert api.document["undo"] is None
    assert api.model == ss.examples.asia()
    database = sqlite3.connect(api.server.workspace.folder / "work.sqlite3")
    assert database.execute("SELECT count(*) FROM contents").fetchone() == (1 + 4,)  # One model, four layouts.
    database.close()


def test_findings_follow_renamings_and_go_when_they_no_longer_fit(api):
    def coins(**states):
        return ss.Network({name: ss.Table(own, [0.5, 0.5]) for name, own in states.items()})

    api.open(coins(A=["h", "t"], B=["h", "t"], C=["h", "t"]))
    api("explore.weigh", variable="A", kind="likelihood", value=[["h", 3], ["t", 1]])
    api("explore.observe", variable="B", kind="do", value="t")
    observe(api, "C", "h")
    edit(api, coins(A=["H", "t"], Z=["h", "t"], C=["x", "y"]), renamed={"B": "Z"}, renamed_states={"A": {"h": "H"}})
    assert api.snapshot.findings == {"A": ss.Likelihood({"H": 3, "t": 1})}
    assert api.snapshot.interventions == {"Z": "t"}
    api("documents.undo")
    assert api.snapshot.findings["C"] == "h"


def test_of_changes_racing_from_two_servers_exactly_one_is_made(api, state_folder):
    api.open(ss.examples.asia())
    with serving(state_folder) as second:
        tabs = {name: Api(second if index % 2 else api.server) for index, name in enumerate(api.model.variables)}
        for tab in tabs.values():
            tab.switch(api.id)

        def attempt(name):
            try:
                observe(tabs[name], name)
            except Refused as refusal:
                return refusal.status
            return 200

        with ThreadPoolExecutor(len(tabs)) as pool:
            outcomes = dict(zip(tabs, pool.map(attempt, tabs), strict=True))
        assert sorted(outcomes.values()) == [200] + [409] * 7
        assert all(tab.snapshot.findings == {min(outcomes, key=outcomes.get): "yes"} for tab in tabs.values())


def test_a_stale_undo_is_refused(api, server):
    api.open(ss.examples.asia())
    observe(api, "smoke")
    (other := Api(server)).switch(api.id)
    observe(api, "dysp")
    with pytest.raises(Refused, match="changed in another tab"):
        other("documents.undo")
    assert list(api.snapshot.findings) == ["smoke", "dysp"]


@pytest.mark.parametrize("name", ["asia", "oil_wildcatter", "umbrella"])
def test_another_server_finds_the_same_document(api, state_folder, name):
    api.open(ss.examples.build(name))
    node = api.snapshot.plain.variables[0]
    api("explore.rule_out", variable=node, value=[api.snapshot.plain.states(node)[0]])
    api("documents.move", offsets=[[api.model.variables[1], 7.5, 0]])
    with serving(state_folder) as second:
        (other := Api(second)).switch(api.id)
        assert other.document == api.document
        assert other("explore.beliefs") == api("explore.beliefs")


def test_recent_work_lists_all_that_was_changed_and_one_untouched_copy(api):
    worked, _, untouched = (api("documents.open_example", name="asia") for _ in range(3))
    api("documents.new")
    api.switch(worked)
    observe(api, "smoke")
    assert [entry["id"] for entry in api("documents.start")["recent"]] == [worked, untouched]
    api.switch(untouched)
    assert api("documents.earlier_work")["id"] == worked
    api("documents.delete", document=worked)
    assert api("documents.earlier_work") is None
    with pytest.raises(Refused, match="no longer here"):
        api.switch(worked)


def test_only_spare_copies_are_ever_tidied_away(api, state_folder, monkeypatch):
    worked, spare, untouched = (api("documents.open_example", name="asia") for _ in range(3))
    api.switch(worked)
    observe(api, "smoke")
    monkeypatch.setattr("sepset.workbench.workspace.SPARE_SECONDS", -1)
    with serving(state_folder) as later:
        assert [entry["id"] for entry in later.workspace.recent()] == [worked, untouched]
    with pytest.raises(Refused, match="no longer here"):
        api.switch(spare)


@pytest.mark.parametrize("extension", ["json", "xdsl", "net", "dne", "bif", "xml"])
def test_every_format_is_saved_with_positions(api, tmp_path, extension):
    api.open(ss.examples.asia())
    api("documents.move", offsets=[["lung", 500, 40]])
    saved = reopened(api, tmp_path, extension)
    assert saved == ss.examples.asia()
    shown, kept = positions_of(api.model), positions_of(saved)
    for name in shown:
        offset = [shown[name][axis] - shown["asia"][axis] for axis in (0, 1)]
        assert [kept[name][axis] - kept["asia"][axis] for axis in (0, 1)] == pytest.approx(offset, abs=1)


def test_a_cramped_file_is_shown_with_room_and_saved_at_its_own_scale(api, tmp_path):
    cramped = {
        name: (50 + 90 * (index % 3), -20 + 45 * (index // 3))
        for index, name in enumerate(ss.examples.asia().variables)
    }
    api.open(move_nodes(ss.examples.asia(), cramped))
    assert positions_of(api.model) != cramped
    assert positions_of(reopened(api, tmp_path)) == cramped


def test_findings_are_saved_and_entered_only_when_asked(api, tmp_path):
    api.open(ss.examples.asia())
    observe(api, "smoke")
    assert not reopened(api, tmp_path).annotations.findings
    api.open(reopened(api, tmp_path, findings=True))
    assert api.snapshot.findings == {}
    api("explore.enter_saved")
    assert api.snapshot.findings == {"smoke": "yes"}


def test_a_picture_shows_what_is_entered(api):
    api.open(ss.examples.asia())
    observe(api, "smoke")
    api("explore.observe", variable="tub", kind="do", value="no")
    wanted = ss.draw(api.model.given({"smoke": "yes"}), do={"tub": "no"})
    assert api("documents.save_picture", name="a", extension="svg").decode() == wanted.svg


def test_a_diagram_s_picture_takes_findings_that_only_an_intervention_makes_possible(api):
    cause, sign = ss.Table(["on", "off"], [0, 1]), ss.Table(["on", "off"], [[1, 0], [0, 1]], ["Cause"])
    api.open(ss.InfluenceDiagram({"Cause": cause, "Sign": sign, "Gain": ss.Utility([1, 2], ["Sign"])}))
    api("explore.observe", variable="Cause", kind="do", value="on")
    api("explore.observe", variable="Sign", kind="state", value="on")
    assert b"set by intervention" in api("documents.save_picture", name="a", extension="svg")


def test_an_unforeseen_fault_is_a_short_message(api, monkeypatch, capsys):
    monkeypatch.setattr("sepset.examples.names", lambda: 1 / 0)
    with pytest.raises(Refused, match="fault in sepset") as refusal:
        api("documents.start")
    assert refusal.value.status == 500
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_messages_name_the_users_file_and_no_path_of_the_server(api, tmp_path):
    (broken := tmp_path / "ward 7.bif").write_text("network a {}\nvariable {")
    with pytest.raises(Refused, match=r"^ward 7\.bif, line 2: "):
        api("documents.open_file", file=broken)
    api.open(ss.examples.umbrella())
    with pytest.raises(Refused, match=r"^This format cannot hold a model over time"):
        api("documents.save_as", name="a", extension="bif")


def test_a_change_that_finds_no_room_is_refused_whole_and_can_be_made_later(api):
    api.open(asia := ss.examples.asia())
    larger = asia.annotated(ss.Annotations(description="words " * 20_000))
    database = api.server.workspace._archive._database
    database.execute("PRAGMA max_page_count = 1")  # SQLite takes that as the present size.
    with pytest.raises(ss.SepsetError, match=r"disk is full\), so nothing was changed"):
        edit(api, larger)
    api("documents.state")
    assert (api.revision, api.model.annotations.description) == (0, asia.annotations.description)
    database.execute("PRAGMA max_page_count = 100000")
    edit(api, larger)
    assert api.revision == 1
