import math
import re

import pytest
from playwright.sync_api import expect

import sepset as ss
from sepset.workbench.outline import size_of
from sepset.workbench.positions import positions_of
from tests.support.workbench import too_wide

ASIA = ["asia", "smoke", "tub", "lung", "bronc", "either", "xray", "dysp"]
# The state clicked, then P(yes) for each variable and the probability of the evidence, from the full joint table.
CLICKS = [
    ("smoke", [0.01, 1, 0.0104, 0.1, 0.6, 0.10936, 0.151705, 0.552808], 0.5),
    ("dysp", [0.0101934, 1, 0.0154267, 0.148334, 0.880164, 0.162218, 0.200862, 1], 0.276404),
    ("xray", [0.0124959, 1, 0.0752663, 0.723714, 0.713706, 0.791454, 1, 1], 0.0555192),
    ("asia", [1, 1, 0.289581, 0.579163, 0.70092, 0.839786, 1, 1], 0.00069376),
    ("smoke", [1, 0.702025, 0.391712, 0.444271, 0.628822, 0.813769, 1, 1], 0.000988227),
    ("xray", [1, 0.62592, 0.087751, 0.0995251, 0.811402, 0.1823, 0.219539, 1], 0.00450137),
    ("asia", [0.010325, 0.633997, 0.0188453, 0.102759, 0.833967, 0.120536, 0.162098, 1], 0.435971),
]
AWKWARD = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "__proto__",
    "2",
    "1",
    "constructor",
    "é 雨  ${x}\\",
]


def choose(bench, name, *modifiers):
    bench.node(name).locator(".node-header").click(modifiers=list(modifiers))
    bench.settle()


def panel(bench, title):
    return bench.page.get_by_role("region", name=title, exact=True)


def press(bench, *keys):
    for key in keys:
        bench.page.keyboard.press(key)
        bench.settle()


def test_findings_are_entered_and_cleared_one_by_one(bench):
    bench.visit()
    bench.page.get_by_role("button", name="Asia").click()
    assert bench.belief("lung", "yes") == pytest.approx(0.055)
    for name, posteriors, evidence in CLICKS:
        bench.state(name, "yes").click()
        bench.settle()
        shown = bench.page.locator(".surface [data-state=yes]").evaluate_all(
            "rows => rows.map(row => +row.dataset.probability)"
        )
        assert dict(zip(bench.model.variables, shown, strict=True)) == pytest.approx(
            dict(zip(ASIA, posteriors, strict=True)), rel=1e-5
        )
        log = bench.page.locator("[data-log-evidence]").get_attribute("data-log-evidence")
        assert math.exp(float(log)) == pytest.approx(evidence, rel=1e-5)
    expect(bench.state("lung", "yes")).to_contain_text("10.3%")
    expect(bench.node("dysp")).to_contain_text("seen")
    expect(panel(bench, "What just changed")).to_contain_text("8.8%→1.9%▼")


def test_undo_redo_and_reload_keep_the_work(bench):
    bench.open(ss.examples.asia())
    bench.state("smoke", "yes").click()
    bench.state("dysp", "yes").click()
    press(bench, "Control+z")
    assert bench.belief("lung", "yes") == pytest.approx(0.1)
    bench.page.reload()
    assert bench.belief("lung", "yes") == pytest.approx(0.1)
    bench.page.get_by_role("button", name="Redo").click()
    assert bench.belief("lung", "yes") == pytest.approx(0.148334, rel=1e-5)


def test_uncertain_findings_and_interventions_are_entered_in_the_panel(bench):
    bench.open(ss.examples.asia())
    choose(bench, "lung")
    lung = panel(bench, "lung")
    lung.get_by_role("button", name="Intervene").click()
    lung.locator("[data-state=yes]").click()
    assert (bench.belief("smoke", "yes"), bench.belief("either", "yes")) == pytest.approx((0.5, 1))
    lung.get_by_role("button", name="Unsure").click()
    lung.get_by_role("combobox").select_option("belief")
    lung.get_by_label("yes", exact=True).fill("70")
    press(bench, "Enter")
    expect(lung.get_by_role("alert")).to_have_text("These add up to 70%, not 100%.")
    lung.get_by_label("no", exact=True).fill("30 %")
    press(bench, "Enter")
    assert bench.belief("lung", "yes") == pytest.approx(0.7)
    lung.get_by_role("button", name="Rule out").click()
    lung.locator("[data-state=yes]").click()
    assert bench.belief("smoke", "yes") == pytest.approx(0.45 / 0.945)


def test_a_number_is_typed_and_an_ambiguous_one_refused(bench):
    bench.open(ss.Network({"X": ss.Gaussian(0, 1), "Y": ss.Gaussian(0, 1, {"X": 1})}))
    choose(bench, "Y")
    bench.page.get_by_label("Number").fill("1,250")
    press(bench, "Enter")
    expect(panel(bench, "Y").get_by_role("alert")).to_contain_text("not a plain number")
    bench.page.get_by_label("Number").fill("2,5")
    press(bench, "Enter")
    expect(bench.node("X")).to_contain_text("1.25 ± 0.707")


def test_selecting_shows_what_is_d_separated(bench):
    bench.open(ss.examples.asia())
    choose(bench, "smoke")
    marked = bench.page.locator(".node", has_text="d-separated").locator(".node-title")
    expect(marked).to_contain_text(["asia", "tub"])
    bench.state("xray", "yes").click()
    expect(marked).to_have_count(0)
    choose(bench, "tub", "Shift")
    expect(panel(bench, "Independence")).to_contain_text("smoke → lung → either ← tub")


def test_impossible_evidence_is_explained_at_its_node(bench):
    bench.open(ss.examples.asia())
    bench.state("lung", "yes").click()
    bench.state("either", "no").click()
    expect(bench.page.locator(".callout[data-at=either]")).to_contain_text("lung=yes, either=no cannot hold together")
    expect(bench.page.locator(".node.faulty")).to_have_count(2)
    assert (bench.belief("either", "yes"), bench.snapshot.findings) == (1, {"lung": "yes"})


def test_a_query_that_is_too_large_offers_estimates_and_labels_them(bench, monkeypatch):
    monkeypatch.setattr("sepset.workbench.methods.ESTIMATE_WORK", 2**27)  # No figure is read here.
    bench.open(too_wide())
    expect(panel(bench, "Findings").get_by_role("alert")).to_contain_text("out of reach")
    bench.page.get_by_role("button", name="Estimate", exact=True).click()
    expect(panel(bench, "Findings")).to_contain_text("These are estimates")


def test_explanations_of_a_wide_model_are_shares_of_the_best(bench):
    bench.open(too_wide())
    panel(bench, "Best explanations").get_by_role("button", name="Show").click()
    expect(panel(bench, "Best explanations")).to_contain_text("as a share of the best")
    expect(panel(bench, "Best explanations")).to_contain_text("100")


def test_awkward_names_stay_text(bench):
    tables = {
        name: ss.Table(
            AWKWARD, [[1 / 7] * 7] * 7 if index else [1 / 7] * 7, AWKWARD[index - 1 : index] if index else ()
        )
        for index, name in enumerate(AWKWARD)
    }
    bench.open(model := ss.Network(tables, annotations=ss.Annotations(AWKWARD[1], AWKWARD[0])))
    assert bench.page.locator(".node-title").all_text_contents() == AWKWARD
    assert bench.node("1").locator(".state-name").all_text_contents() == AWKWARD
    for name, state in zip(AWKWARD, reversed(AWKWARD), strict=True):
        bench.state(name, state).click()
    choose(bench, "__proto__")
    bench.page.reload()
    assert bench.belief("__proto__", "1") == 1
    assert list(bench.snapshot.findings.items()) == list(zip(AWKWARD, reversed(AWKWARD), strict=True))
    assert ss.load(bench.saved()) == model
    bench.page.get_by_role("button", name="Open", exact=True).click()
    expect(bench.page.get_by_role("list", name="Recent work")).to_contain_text(AWKWARD[1])
    assert bench.page.locator("main img, body script").count() == 0


def test_everything_works_by_keyboard(bench):
    bench.open(ss.examples.asia())
    press(bench, "/")
    bench.page.keyboard.type("smok")
    press(bench, "Enter", "Enter", "ArrowDown", "Enter")
    assert bench.snapshot.findings == {"smoke": "no"}
    press(bench, "Escape", "1", "ArrowDown", "2")
    assert bench.snapshot.findings == {"smoke": "yes", "lung": "no"}
    x, y = positions_of(bench.model)["lung"]
    press(bench, "Delete", "Shift+ArrowRight", "Space", "ArrowUp")
    assert (bench.snapshot.findings, positions_of(bench.model)["lung"]) == ({"smoke": "yes"}, (x + 20, y))
    expect(bench.page.locator(".node.selected")).to_have_count(2)
    press(bench, "?")
    expect(bench.page.get_by_role("dialog")).to_contain_text("Find a variable")


def test_the_keyboard_reaches_a_nodes_panel_and_comes_back(bench):
    bench.open(ss.examples.asia())
    bench.page.locator(".surface").focus()
    press(bench, "Alt+]", "F2")
    expect(panel(bench, "asia").locator("[data-state=yes]")).to_be_focused()
    press(bench, "Shift+Tab", "Enter", "Tab", "Enter", "Escape")
    assert bench.snapshot.interventions == {"asia": "yes"}
    expect(bench.page.locator(".surface")).to_be_focused()


def test_from_afar_nodes_keep_their_bars_and_search_comes_close(bench):
    bench.open(ss.examples.asia())
    bench.page.locator(".surface").focus()
    press(bench, *"-" * 8)
    expect(bench.page.locator(".node.named")).to_have_count(8)
    expect(bench.node("lung").locator("path")).to_have_attribute("d", re.compile(r"h0\.055.*h0\.945"))
    press(bench, "]", "0", "-", "-", "-", "-", "-")
    expect(bench.page.get_by_text("Zoom in, or double-click")).to_be_visible()
    bench.page.get_by_label("Find a variable").fill("dysp")
    press(bench, "Enter")
    assert bench.node("dysp").bounding_box()["width"] > 150


def test_a_bar_is_as_long_as_its_probability_and_marks_its_change(bench):
    bench.open(ss.examples.asia())
    bench.state("smoke", "yes").click()
    bronc = bench.state("bronc", "yes")  # From 45% to 60%: the line starts at 0.529 * (1 - 0.15) = 0.45.
    expect(bronc).to_have_css("background-size", "15% 2px, 60% 100%")
    expect(bronc).to_have_css("background-position", "52.9% 100%, 0px 0px")


def test_dragging_moves_a_node_or_the_view_and_enters_nothing(bench):
    def drag(x, y):
        bench.page.mouse.move(x, y)
        bench.page.mouse.down()
        bench.page.mouse.move(x + 60, y + 30, steps=3)
        bench.page.mouse.up()
        bench.settle()

    def corner(name):
        box = bench.node(name).bounding_box()
        return box["x"], box["y"]

    bench.open(ss.examples.asia())
    (x, y), asia, before = corner("smoke"), corner("asia"), positions_of(bench.model)
    drag(x + 40, y + 50)
    assert (corner("smoke"), corner("asia")) == (pytest.approx((x + 60, y + 30), abs=2), asia)
    drag(20, 300)
    assert corner("asia") == pytest.approx((asia[0] + 60, asia[1] + 30), abs=1)
    assert bench.snapshot.findings == {}
    assert positions_of(ss.load(bench.saved()))["smoke"] != before["smoke"]
    bench.page.get_by_role("button", name="Lay out").click()
    bench.settle()
    assert positions_of(bench.model) == before


def test_a_large_network_is_simplified_and_search_reaches_any_node(bench, shared):
    bench.open(model := ss.load(shared / "networks" / "munin2.bif.gz"))
    assert (bench.page.locator(".node").count(), bench.page.locator(".overview").count()) == (0, 1)
    whole, places = bench.page.locator(".overview").bounding_box(), positions_of(bench.model)
    leftmost = min(places, key=places.get)
    heights = {name: size_of(model, name)[1] / 2 for name in places}
    top, bottom = (
        end(places[name][1] + sign * heights[name] for name in places) for end, sign in [(min, -1), (max, 1)]
    )
    bench.page.mouse.click(whole["x"] + 5, whole["y"] + whole["height"] * (places[leftmost][1] - top) / (bottom - top))
    expect(panel(bench, leftmost)).to_be_visible()
    bench.page.get_by_label("Find a variable").fill(name := model.variables[700])
    press(bench, "Enter")
    expect(bench.node(name)).to_be_in_viewport()
    assert bench.page.locator(".node").count() < 200
    state = model.given()[name].likeliest
    assert bench.belief(name, state) == pytest.approx(model.given()[name][state])


def test_a_slow_answer_never_replaces_a_newer_one(bench):
    bench.open(ss.examples.asia())
    # Hold back the first answer of each of these actions, however the page tries to cancel it.
    bench.page.evaluate("""() => {
      const [real, waiting] = [fetch, new Set(["explore.beliefs", "explore.explanations"])];
      window.held = [];
      window.fetch = async (address, options) => {
        if (!waiting.delete(address.match(/api\\/([^?]*)/)[1])) return real(address, options);
        const response = await real(address, { ...options, signal: null });
        return new Promise((resolve) => held.push(() => resolve(response)));
      };
    }""")
    bench.state("smoke", "yes").click()
    bench.page.get_by_role("button", name="Undo").click()
    bench.page.wait_for_function("() => held.length === 2")
    bench.state("xray", "yes").click()
    expect(bench.state("lung", "yes")).to_contain_text("48.9%")
    expect(panel(bench, "Best explanations")).to_contain_text("smoke")
    bench.page.evaluate("held.forEach(release => release())")
    assert bench.belief("lung", "yes") == pytest.approx(0.488711, rel=1e-5)
    expect(panel(bench, "Best explanations")).to_contain_text("smoke")
    expect(panel(bench, "Best explanations")).not_to_contain_text("xray")


def test_a_second_tab_follows_the_first_and_cannot_overwrite_it(bench, new_tab):
    bench.open(ss.examples.asia())
    follower, deaf = new_tab(), new_tab()
    deaf.on_every_load(
        "BroadcastChannel = class { postMessage() {} };"
        "addEventListener('focus', event => event.stopImmediatePropagation())"
    )
    for tab in (follower, deaf):
        tab.visit(f"#{bench.id}/explore")
    bench.state("smoke", "yes").click()
    expect(follower.state("lung", "yes")).to_contain_text("10.0%")
    deaf.state("smoke", "no").click()
    expect(deaf.page.get_by_role("alert")).to_contain_text("changed in another tab")
    assert (deaf.belief("smoke", "yes"), bench.snapshot.findings) == (1, {"smoke": "yes"})


def test_the_start_page_opens_a_file_or_says_why_not(bench, tmp_path, monkeypatch):
    monkeypatch.setattr("sepset.workbench.uploads.MAX_UPLOAD", 2**20)
    bench.visit()
    for contents, message in [(b"just words", "notes.txt: This is not a model file"), (b" " * 2**21, "limit of 1 MiB")]:
        bench.page.get_by_label("Open a model").set_input_files(
            {"name": "notes.txt", "mimeType": "text/plain", "buffer": contents}
        )
        expect(bench.page.get_by_role("alert")).to_contain_text(message)
    ss.save(ss.examples.oil_wildcatter(), path := tmp_path / "oil.xdsl")
    bench.page.get_by_label("Open a model").set_input_files(path)
    expect(panel(bench, "Findings")).to_contain_text("22.5")
    bench.page.go_back()
    expect(bench.page.get_by_role("list", name="Recent work")).to_contain_text("Oil wildcatter")


def test_the_theme_follows_the_system_until_one_is_chosen(bench):
    def is_dark():
        colour = bench.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    bench.page.emulate_media(color_scheme="dark")
    bench.visit()
    assert is_dark()
    bench.page.get_by_role("button", name="Light theme").click()
    bench.page.reload()
    bench.settle()
    assert not is_dark()
