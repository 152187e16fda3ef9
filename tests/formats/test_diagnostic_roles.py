"""Which variables are diagnoses and which are tests, as files hold that."""

from pathlib import Path

import pytest

import sepset as ss
from sepset.editing import set_roles


def marked() -> ss.Network:
    nodes = {
        "Liver": ss.Table(["fatty liver", "inflamed", "sound"], [0.1, 0.1, 0.8]),
        "Scan": ss.Table(["bright", "plain"], [[0.9, 0.1], [0.4, 0.6], [0.1, 0.9]], ["Liver"]),
    }
    notes = {"Liver": ss.Note(role="target", faults=("fatty liver", "inflamed")), "Scan": ss.Note(role="observation")}
    return ss.Network(nodes, annotations=ss.Annotations(notes=notes))


@pytest.mark.parametrize("extension", ["json", "xdsl", "net"])
def test_roles_and_faults_survive_saving(tmp_path, extension):
    ss.save(marked(), tmp_path / f"liver.{extension}")
    notes = ss.load(tmp_path / f"liver.{extension}").annotations.notes
    assert [(note.role, note.faults) for note in notes.values()] == [
        ("target", ("fatty liver", "inflamed")),
        ("observation", ()),
    ]


def test_a_stored_file_opens_with_its_roles_and_faults():
    stored = ss.load(Path(__file__).parent / "samples/roles-version-1.json")
    assert (stored, stored.annotations) == (marked(), marked().annotations)


def test_setting_roles_clears_the_others_and_keeps_the_faults():
    notes = set_roles(marked(), "Scan").annotations.notes
    assert notes == {"Liver": ss.Note(faults=("fatty liver", "inflamed")), "Scan": ss.Note(role="target")}
    with pytest.raises(ss.ModelError, match="'Scan' cannot be both"):
        set_roles(marked(), ["Scan"], ["Scan"])


def test_serial_labels_do_not_hide_the_states_of_a_diagnostic_model(load_text):
    states = '<state id="present" label="F2"/><state id="absent" label="F3"/><probabilities>0.5 0.5</probabilities>'
    nodes = f'<cpt id="Itch" diagtype="observation">{states}</cpt><cpt id="Cross">{states}</cpt>'
    notes = load_text(f"<smile><nodes>{nodes}</nodes></smile>", "xdsl").annotations.notes
    assert (notes["Itch"].state_labels, notes["Cross"].state_labels) == ((), ("F2", "F3"))


def test_xdsl_holds_them_where_genie_looks(tmp_path):
    ss.save(marked(), tmp_path / "liver.xdsl")
    text = (tmp_path / "liver.xdsl").read_text()
    assert '<cpt id="Liver" diagtype="target" ranked="true">' in text
    assert text.count('fault="true"') == 2


def test_genies_own_marks_are_read(shared):
    notes = ss.load(shared / "corpus/xdsl/hepar2.xdsl").annotations.notes
    roles = [note.role for note in notes.values()]
    assert (roles.count("target"), roles.count("observation")) == (9, 61)
    assert notes["ChHepatitis"].faults == ("active", "persistent")


def test_an_unknown_role_is_refused():
    with pytest.raises(ss.ModelError, match="'target', 'observation' or empty, not 'cause'"):
        ss.Note(role="cause")
