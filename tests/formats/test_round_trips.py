import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sepset as ss
from tests.support.models import clinic, magnets
from tests.support.networks import random_field, random_network

NAMED = ["json", "bif", "net", "xdsl", "dne", "xml"]
AWKWARD = [
    *["(0, 18]", "a<b & it's", '5" pipe', "très bien", "高い", "a b", " a", "a,b", "a|b", "a;b", "{a}", "a\\", "a\\nb"],
    *["//", "/*", "%", "#0", "#1", "*", "@undef", "0", "01", "1.0", "1e3", "-", "", "\n", "a\tb", "\xa0", "=", "$41"],
    *["table", "default", "variable", "property", "probability", "node", "net", "data", "None", "NA", "x0", "x", "_a"],
    *["a", "A", "yes", "unknown", "Untitled", "Unnamed", "]]>", "&amp;", ")", "a" * 31, "a½"],
]
TEXTS = st.sampled_from(AWKWARD) | st.text(max_size=5) | st.text('ab ,;|(){}"\\/*%#=', max_size=4)


@pytest.mark.parametrize("extension", [*NAMED, "BIF.GZ", "json.gz", "xmlbif"])
def test_every_kind_of_node_note_and_finding_is_kept(trip, caplog, extension):
    back = trip(clinic(), extension)
    assert back == clinic()
    assert back.annotations == clinic().annotations
    assert not caplog.text or extension == "xdsl"


@pytest.mark.parametrize("seed", range(8))
def test_random_models_keep_every_bit(trip, seed):
    net, field = random_network(seed, size=12, max_states=6), random_field(seed)
    for extension in NAMED:
        assert trip(net, extension) == net
    numbered = trip(net, "uai", rename=True)
    for old, new in zip(net.variables, numbered.variables, strict=True):
        assert np.array_equal(net.table(old), numbered.table(new))
        assert numbered.parents(new) == tuple(str(net.index(parent)) for parent in net.parents(old))
    assert trip(field, "json") == field


@st.composite
def awkward_networks(draw):
    plain = draw(st.booleans())
    names = ["A", "B", "C"] if plain else draw(st.lists(TEXTS, min_size=3, max_size=3, unique=True))
    states = [draw(st.lists(TEXTS, min_size=size, max_size=size, unique=True)) for size in (2, 2, 3)]
    outcomes = [draw(st.sampled_from(states[2])) for _ in range(4)]
    nodes = [
        ss.Table(states[0], [[0.25, 0.75], [0.5, 0.5]], names[1:2]),
        ss.Table(states[1], [0.1, 0.9]),
        ss.Deterministic(states[2], outcomes, names[:2]),
    ]
    note = ss.Note("L" + draw(TEXTS), draw(TEXTS), (3, 4), (draw(TEXTS), "b"))
    annotations = ss.Annotations(draw(TEXTS), draw(TEXTS), {names[0]: note}, {names[1]: states[1][1]})
    cuts = {names[2]: [0, 1]} if draw(st.booleans()) else {}
    return ss.Network(dict(zip(names, nodes, strict=True)), annotations=annotations, cuts=cuts)


def test_awkward_names_survive_or_are_refused(trip, tmp_path):
    outcomes = {extension: set() for extension in NAMED}

    def outcome(net, extension):
        try:
            ss.save(net, tmp_path / f"m.{extension}")
        except ss.FormatError as error:
            back = trip(net, extension, rename=True)
            for old, new in zip(net.variables, back.variables, strict=True):
                assert np.array_equal(net.table(old), back.table(new)), extension
            return "refused" if "cannot hold the" in error.message else error.message
        back = ss.load(tmp_path / f"m.{extension}")
        assert (back, back.annotations) == (net, net.annotations), extension
        return "kept"

    @settings(max_examples=120)
    @given(awkward_networks())
    def check(net):
        for extension in NAMED:
            outcomes[extension].add(outcome(net, extension))

    check()
    assert outcomes == {extension: {"kept"} if extension == "json" else {"kept", "refused"} for extension in NAMED}


@pytest.mark.parametrize("extension", [*NAMED, "uai"])
def test_the_awkward_reference_names(trip, tmp_path, extension):
    bands, results = ["(0, 18]", "(18, 65]", ">65"], ['5" pipe', "a<b & it's", "très bien", "高い"]
    rows = [[0.25, 0, 0.75, 0], [0, 0.75, 0.25, 0], [0.5, 0, 0, 0.5]]
    net = ss.Network(
        {"age band": ss.Table(bands, [0.4, 0.4, 0.2]), "état/result": ss.Table(results, rows, ["age band"])}
    )
    if extension in ("json", "xml"):
        assert trip(net, extension) == net
        return
    with pytest.raises(ss.FormatError, match=r"""cannot hold the (name 'age band'|state '5" pipe')"""):
        trip(net, extension)
    assert not list(tmp_path.iterdir())
    back = trip(net, extension, rename=True)
    assert back.table(back.variables[1]).tolist() == rows
    if extension in ("net", "xdsl", "dne"):
        assert back.variables == ("age_band", "etat_result")
        assert back.annotations.notes["etat_result"].label == "état/result"
        assert back.states("etat_result") == tuple(results)


@pytest.mark.parametrize("extension", NAMED)
def test_forty_causes_are_kept_as_such_or_refused(trip, extension):
    causes = {f"C{i}": ss.Table(["present", "absent"], [i / 200, 1 - i / 200]) for i in range(1, 41)}
    alarm = ss.NoisyOr({name: ("present", 0.31 + i / 100) for i, name in enumerate(causes)}, leak=0.01)
    net = ss.Network({**causes, "Alarm": alarm})
    refusal = pytest.raises(ss.FormatError, match=r"'Alarm' as a NoisyOr.*2\.2e12 cells")
    with contextlib.nullcontext() if extension in ("json", "xdsl") else refusal:
        assert trip(net, extension) == net


@pytest.mark.parametrize("extension", NAMED[1:])
def test_only_json_and_uai_hold_a_field(trip, extension):
    with pytest.raises(ss.FormatError, match="cannot hold this MarkovField"):
        trip(magnets(), extension)


def test_a_table_edited_in_another_tool_wins_over_our_property(tmp_path, load_text, caplog):
    ss.save(clinic(), tmp_path / "m.bif")
    text = (tmp_path / "m.bif").read_text(encoding="utf-8")
    net = load_text(re.sub(r"\(no, adult\) 0.05, 0.95", "(no, adult) 0.5, 0.5", text), "bif")
    assert net.table("Cough")[1, 1].tolist() == [0.5, 0.5]
    assert isinstance(net.distribution("Fever"), ss.NoisyMax)
    assert "'Cough' changed" in caplog.text


def test_cut_points_do_not_follow_states_that_another_tool_reordered(tmp_path, load_text, caplog):
    ss.save(clinic(), tmp_path / "m.bif")
    text = (tmp_path / "m.bif").read_text(encoding="utf-8")
    assert load_text(text.replace("young, adult, old", "old, adult, young"), "bif").cuts == {}
    assert "'Age'" in caplog.text
