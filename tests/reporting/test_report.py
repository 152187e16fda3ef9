"""The report has the right figures for every kind of model, stays small, and keeps users' text as text."""

from html.parser import HTMLParser

import numpy as np
import pytest

import sepset as ss
from sepset.cli.app import main

YES_NO = ["yes", "no"]
MARKUP = '</title></style><script>alert("x")</script><img src=x> &lt;'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.pieces, self.rows, self._cell = set(), [], [], [], False
        self.feed(text)
        self.text = " ".join(self.pieces)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._cell = True

    def handle_endtag(self, tag):
        self._cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.pieces.append(data)
        if self._cell:
            self.rows[-1][-1] += data


def test_a_discrete_model_has_its_scenarios_tornado_and_tables(tmp_path):
    ss.save(ss.examples.asia().with_scenarios({"Smoker": {"smoke": "yes"}}), model := tmp_path / "asia.json")
    path = tmp_path / "asia.html"
    assert main(["report", str(model), "dysp=no", "-o", str(path)]) == 0
    page = Page(path.read_text(encoding="utf-8"))
    assert page.rows[1][1:] == ["chance of “no”", "56.4%", "44.7%"]
    assert ["yes", "43.6%", "55.3%"] in page.rows
    assert "now 56.4%" in page.text
    assert ["0.01", "0.99"] in page.rows


def test_a_number_has_its_quantiles_and_its_own_chances():
    net = ss.Network({"Hit": ss.Table(["no", "yes"], [0.7, 0.3]), "Loss": ss.Equation("Hit * Exponential(0.01)")})
    page = Page(ss.report(net, targets="Loss", bars=0))
    header, row = next(page.rows[at : at + 2] for at, row in enumerate(page.rows) if "Median" in row)
    figures = dict(zip(header, row, strict=True))
    assert float(figures["99%"]) == pytest.approx(100 * np.log(30), rel=0.02)
    assert float(figures["Mean beyond 99%"]) == pytest.approx(100 * np.log(30) + 100, rel=0.02)
    assert figures["Chance of exactly 0"] == "70.0%"
    assert "Hit * Exponential(0.01)" in page.text
    assert "These are estimates" in page.text
    assert not any("nan" in value for name, value in page.attributes if name == "points")


def test_a_diagram_has_its_worth_and_its_policy():
    page = Page(ss.report(ss.examples.oil_wildcatter().with_scenarios({"Blind": {"Test": "no"}})))
    assert ["Expected utility", "deciding best", "22.5", "20"] in page.rows
    assert ["diffuse", "no"] in page.rows
    assert [["Option", "Baseline"], ["yes", "22.5"], ["no", "20"]] in [page.rows[at : at + 3] for at in range(30)]


def test_a_field_has_its_factors():
    field = ss.MarkovField({"A": YES_NO, "B": YES_NO}, [ss.Factor(["A", "B"], [[3, 1], [2, 4]])])
    page = Page(ss.report(field, targets="A"))
    assert ["no", "yes", "2"] in page.rows
    assert ["yes", "40.0%"] in page.rows


def test_users_text_stays_text_and_nothing_is_fetched():
    nodes = {MARKUP: ss.Table([MARKUP, "b"], [0.3, 0.7]), "<N>": ss.Gaussian([0, 1], [1, 1], parents=[MARKUP])}
    notes = {"<N>": ss.Note(f"{MARKUP}\ud800", MARKUP, unit=MARKUP)}
    scenarios = {MARKUP: ss.Scenario({MARKUP: MARKUP}, description=MARKUP)}
    about = ss.Annotations(MARKUP, MARKUP, notes, text_boxes=[ss.TextBox(MARKUP)], scenarios=scenarios)
    text = ss.report(ss.Network(nodes, annotations=about), targets=list(nodes))
    page = Page(text.encode().decode())
    assert page.tags.isdisjoint({"script", "img", "link", "n"})
    assert page.pieces.count(MARKUP) >= 10
    assert all(value.startswith("#") for name, value in page.attributes if name.endswith(("href", "src")))
    assert "url(" not in text


def test_a_huge_table_and_a_large_graph_are_bounded():
    causes = {f"C{number}": ss.Table(YES_NO, [0.5, 0.5]) for number in range(80)}
    effect = ss.Table(YES_NO, np.full((2**14, 2), 0.5), list(causes)[:14])
    page = Page(ss.report(ss.Network(causes | {"Effect": effect}), targets="Effect"))
    assert "The first 12 of 16,384 rows. In these rows, C0 is yes" in page.text
    assert "variables nearest to the targets, of 81" in page.text
    assert len(page.rows) < 250


def test_the_uses_of_a_part_share_an_entry_while_they_share_their_numbers():
    works = ss.Table(YES_NO, [[0.91, 0.09], [0, 1]], ["Power"])
    pump = ss.Part("Pump", {"Works": works, "Cost": ss.Equation("Normal(Works, 7)")}, {"Power": YES_NO})
    supplies = {f"Grid {name}": ss.Table(YES_NO, [0.5, 0.5]) for name in "ABC"}
    net = ss.Network(supplies | {name: pump.use({"Power": f"Grid {name}"}) for name in "ABC"})
    net = net.updated({"C.Works": ss.Table(YES_NO, [[0.77, 0.23], [0, 1]], ["Grid C"])})
    page = Page(ss.report(net, targets="A.Works"))
    assert (page.rows.count(["yes", "0.91", "0.09"]), page.rows.count(["yes", "0.77", "0.23"])) == (1, 1)
    assert "1 other use of the part “Pump”: B.Works" in page.text
    assert "2 other uses of the part “Pump”: B.Cost and C.Cost" in page.text


def test_a_refusal_leaves_no_file(tmp_path):
    asia = ss.examples.asia()
    with pytest.raises(ss.FormatError, match=r"end in \.html"):
        ss.report(asia, tmp_path / "asia.pdf")
    with pytest.raises(ss.ImpossibleEvidenceError, match="'Odd'"):
        ss.report(asia, tmp_path / "asia.html", scenarios={"Odd": {"lung": "yes", "either": "no"}})
    with pytest.raises(ss.QueryError, match="unroll"):
        ss.report(ss.examples.umbrella(), tmp_path / "umbrella.html")
    assert not list(tmp_path.iterdir())


def test_a_large_model_of_parts_is_also_drawn_folded():
    part = ss.Part("Line", {f"Step {number}": ss.Table(YES_NO, [0.5, 0.5]) for number in range(25)})
    page = Page(ss.report(ss.Network({name: part.use() for name in "ABC"}), targets="A.Step 0", bars=0))
    assert "Each submodel is drawn as one box" in page.text


def test_a_line_break_in_a_label_is_a_space():
    notes = {"lung": ss.Note("Lung\ncancer"), "smoke": ss.Note("Smokes\r\ndaily", state_labels=("a\tlot", "no"))}
    page = Page(ss.report(ss.examples.asia().annotated(ss.Annotations(notes=notes)), targets="lung"))
    assert {"Lung cancer", "Smokes daily", "a lot: "} <= set(page.pieces)
    assert "\\" not in page.text


def test_tornadoes_keep_to_their_time_unless_bars_are_asked_for(monkeypatch, caplog):
    monkeypatch.setattr("sepset.reporting.results.TORNADO_SECONDS", 0)
    assert "no tornado chart. The time allowed ran out" in ss.report(ss.examples.asia(), targets="dysp")
    assert "number of bars" in caplog.text
    assert "What moves" in ss.report(ss.examples.asia(), targets="dysp", bars=10)


def test_a_graph_that_prints_too_small_to_read_has_a_closer_view():
    causes = {f"A cause with a long name {number}": ss.Table(YES_NO, [0.5, 0.5]) for number in range(55)}
    net = ss.Network(causes | {"Effect": ss.NoisyOr(dict.fromkeys(causes, ("yes", 0.1)))})
    assert "variables nearest to the targets, of 56" in ss.report(net, targets="Effect", bars=0)
    assert "nearest to the targets" not in ss.report(ss.examples.asia(), targets="dysp", bars=0)


def test_scenarios_that_are_already_compared_give_the_same_report():
    net = ss.examples.asia().with_scenarios({"Smoker": {"smoke": "yes"}})
    comparison = ss.compare_scenarios(net, "dysp")
    assert ss.report(comparison, bars=2) == ss.report(net, targets="dysp", bars=2)
    with pytest.raises(ss.QueryError, match="'targets' to compare_scenarios"):
        ss.report(comparison, targets="lung")
