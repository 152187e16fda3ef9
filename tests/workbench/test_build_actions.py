"""The Build view's actions, without a browser."""

import pytest

import sepset as ss
from tests.support.hybrids import greenhouse
from tests.support.models import clinic
from tests.support.workbench import Refused


@pytest.mark.parametrize("make", [clinic, greenhouse, ss.examples.oil_wildcatter, ss.examples.umbrella])
def test_every_node_has_an_editor(api, make):
    api.open(make())
    for name in make().variables:
        facts = api("build.node", name=name)
        assert facts["kind"] == "decision" or len(facts.keys() & {"sheet", "gate", "equation"}) == 1


def test_equations_gates_and_cut_points_are_edited(api):
    api.open(greenhouse())
    api("build.set_equation", name="Bill", text="3 * Sun")
    api("build.set_thresholds", name="Alarm", parent="Heat", text="21,5")
    assert (api.model.parents("Bill"), api.model.distribution("Alarm").cuts["Heat"]) == (
        ("Heat", "Season", "Sun"),
        (21.5,),
    )
    api.open(clinic())
    api("build.set_gate", name="Both", rule="or", threshold=None, on=[["Cough", []], ["Fever", ["none"]]])
    api("build.set_cuts", name="Age", text="16, 70")
    assert (api.model.table("Both")[0, :, 0].tolist(), api.model.cuts["Age"]) == ([0, 0, 1], (16, 70))


@pytest.mark.parametrize(
    ("action", "arguments", "message"),
    [
        ("rename_node", {"name": "tub", "new_name": " "}, "cannot be empty"),
        ("delete_state", {"name": "tub", "place": -1}, "no such state"),
        ("enter", {"name": "tub", "rows": [[-1, [[0, "0.5"]]]]}, "2 rows"),
        ("paste", {"name": "tub", "text": "\n", "row": 0, "column": 0}, "nothing to paste"),
        ("set_cuts", {"name": "tub", "text": "many"}, "not a number"),
        ("set_equation", {"name": "tub", "text": "1"}, "must have the states"),
        ("add_arc", {"parent": "tub", "child": "tub", "lag": 1}, "no variable"),
    ],
)
def test_a_refused_edit_leaves_the_model_as_it_was(api, action, arguments, message):
    api.open(ss.examples.asia())
    with pytest.raises(Refused, match=message) as refusal:
        api(f"build.{action}", **arguments)
    assert (refusal.value.status, api.model, api.revision) == (400, ss.examples.asia(), 0)
