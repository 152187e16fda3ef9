import pytest

import sepset as ss
from tests.support.pictures import chain_of, drawn, texts_in


@pytest.fixture
def picture(run, tmp_path):
    def picture(*arguments):
        assert run("draw", *arguments, "-o", tmp_path / "out.svg") == (0, "", "")
        return (tmp_path / "out.svg").read_text(encoding="utf-8")

    return picture


def test_the_command_draws_what_the_function_does(picture):
    asia, oil, umbrella = ss.examples.asia(), ss.examples.oil_wildcatter(), ss.examples.umbrella()
    case = asia.given({"dysp": "yes", "xray": ss.Likelihood({"yes": 4, "no": 1})})
    expected = {
        "asia": ss.draw(asia),
        "asia --bars --direction right": ss.draw(asia.given(), direction="right"),
        "asia --given dysp=yes --likelihood xray=4,1 --do bronc=no": ss.draw(case, do={"bronc": "no"}),
        "asia lung --around 1": ss.draw(asia, variables="lung", around=1),
        "asia --junction-tree -g smoke=yes": ss.draw(asia.given({"smoke": "yes"}).plan()),
        "asia --cpdag": ss.draw(asia.dag.cpdag()),
        "asia --moral": ss.draw(asia.dag.moral_graph()),
        "asia --compare sprinkler": ss.draw(asia, compare=ss.examples.sprinkler()),
        "oil-wildcatter --bars": ss.draw(oil.solve()),
        "oil-wildcatter --do Oil=wet": ss.draw(oil, do={"Oil": "wet"}),
        "umbrella --steps 3": ss.draw(umbrella, steps=3),
        "umbrella --steps 3 -g Umbrella@2=yes": ss.draw(umbrella.unroll(3).given({"Umbrella@2": "yes"})),
    }
    for arguments, wanted in expected.items():
        assert picture(*arguments.split()) == wanted.svg, arguments


@pytest.mark.parametrize("names", [["A", "B"], ["007", "1.0"], ["NA", "=1+1"]])
def test_confidence_comes_from_the_table_that_learn_writes(picture, tmp_path, names):
    ss.save(chain_of(names), model := tmp_path / "model.json")
    ss.write_table({"parent": names, "child": names[::-1], "probability": [0.75, 0.125]}, arcs := tmp_path / "arcs.csv")
    (link,) = drawn(picture(model, "--confidence", arcs), "edge").values()
    assert link.texts == ["0.75 / 0.12"]


def test_strength_comes_from_a_table_of_cases(picture, tmp_path):
    ss.write_table(ss.examples.asia().sample(300, seed=0), cases := tmp_path / "cases.csv")
    assert "Figures: how much the score would fall without the arc." in texts_in(picture("asia", "--strength", cases))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("asia -o out.jpg", "must end in .svg"),
        ("asia -o nowhere/out.svg", "No such file"),
        ("asia -o out.svg -g lung=yes -g either=no", "impossible"),
        ("asia -o out.svg --cpdag --bars", "cannot go with"),
        ("asia -o out.svg --cpdag --moral", "cannot go with"),
        ("asia -o out.svg --steps 2", "dynamic"),
        ("asia -o out.svg --threshold 0.5", "arc confidence"),
        ("oil-wildcatter -o out.svg --cpdag", "takes a DAG or a Network"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    code, _, errors = run("draw", *arguments.split())
    assert (code, errors.count("\n")) == (1, 1)
    assert message in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "more",
    [{}, {"Size": ss.Gaussian(0, 1)}, {"Act": ss.Decision(["a", "b"], ["Sign"]), "Gain": ss.Utility([1, 2], ["Act"])}],
)
def test_findings_may_be_possible_only_after_the_intervention(picture, tmp_path, more):
    nodes = {"Cause": ss.Table(["on", "off"], [0, 1]), "Sign": ss.Table(["on", "off"], [[0.5, 0.5], [0, 1]], ["Cause"])}
    ss.save((ss.InfluenceDiagram if "Act" in more else ss.Network)(nodes | more), model := tmp_path / "model.json")
    shown = drawn(picture(model, "--do", "Cause=on", "-g", "Sign=on"))
    assert shown["Cause"].texts[1:4] == ["set by intervention", "on", "100%"]
    assert shown["Sign"].texts[1:4] == ["observed", "on", "100%"]
