import json

import numpy as np
import pytest
from playwright.sync_api import expect

import sepset as ss
from sepset.workbench import Widget

# A stand-in for a notebook: it gives the module the model that anywidget would, and relays messages to Python.
NOTEBOOK = """async ([source, height]) => {
  const listeners = [];
  window.emit = (name, value) => listeners.forEach(([wanted, listener]) => wanted === name && listener(value));
  const model = {
    get: (name) => ({ height })[name],
    on: (name, listener) => listeners.push([name, listener]),
    send: async (request) => (await toKernel(request)).forEach((event) => emit(...event)),
  };
  const widget = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  for (const el of document.querySelectorAll("output")) await widget.default.render({ model, el });
}"""


def test_clicks_reach_python_and_python_reaches_every_view(tabs):
    widget, events, faults = Widget(ss.examples.asia(), height=500), [], []
    widget.send = lambda message: events.append(["msg:custom", message])
    widget.observe(lambda _: events.append(["change:revision", None]), "revision")

    def to_kernel(request):
        events.clear()
        widget._handle_custom_msg(request, [])
        return events

    page = tabs.context.new_page()
    page.set_viewport_size({"width": 1100, "height": 1100})
    page.on("pageerror", lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url.startswith("blob:") or faults.append(request.url))
    page.expose_function("toKernel", to_kernel)
    page.set_content("<output></output><output></output>")
    page.evaluate(NOTEBOOK, [widget._esm, widget.height])
    lungs = page.locator("[data-node=lung] [data-state=yes]")
    expect(lungs).to_contain_text(["5.5%"] * 2, timeout=120_000)
    page.locator("[data-node=smoke] [data-state=yes]").first.click()
    expect(lungs).to_contain_text(["10.0%"] * 2)
    assert widget.findings == {"smoke": "yes"}
    assert widget.case["lung"]["yes"] == pytest.approx(0.1)
    widget.findings = {"xray": "yes"}
    page.evaluate("emit('change:revision')")
    expect(lungs).to_contain_text(["48.9%"] * 2)
    page.get_by_role("button", name="Clear xray").first.click()  # The button goes, and the keys stay with the widget.
    expect(lungs).to_contain_text(["5.5%"] * 2)
    page.keyboard.press("Control+z")
    expect(lungs).to_contain_text(["48.9%"] * 2)
    assert (widget.revision, faults) == (4, [])
    page.close()


def test_a_widget_shows_a_case_of_any_kind_and_keeps_nothing_in_the_users_folder(state_folder):
    tested = ss.examples.oil_wildcatter().solve({"Test": "yes"})
    assert Widget(tested, {"Reading": "closed"}).case.expected_utility == pytest.approx(77.5)
    assert Widget(ss.examples.umbrella(), {"Umbrella@0": "yes"}).case["Rain@0"]["yes"] == pytest.approx(9 / 11)
    assert Widget(ss.Network({"X": ss.Gaussian(0, 1)}), {"X": np.int64(2)}).findings == {"X": 2.0}
    assert "application/vnd.jupyter.widget-view+json" in Widget(ss.examples.asia())._repr_mimebundle_()[0]
    assert not state_folder.exists()


def test_mistakes_are_refused_in_python():
    with pytest.raises(ss.QueryError, match="takes a model or a case"):
        Widget("asia.bif")
    widget = Widget(ss.examples.asia(), {"lung": "yes"})
    with pytest.raises(ss.UnknownStateError):
        widget.findings = {"smoke": "often"}
    assert widget.findings == {"lung": "yes"}


def test_the_widget_only_explores():
    widget, sent = Widget(ss.examples.asia()), []
    widget.send = sent.append
    widget._handle_custom_msg({"id": 1, "action": "documents.new", "arguments": "{}"}, [])
    assert json.loads(sent[0]["body"])["error"]["kind"] == "NotFoundError"


def test_a_widget_keeps_the_options_of_its_case_through_changes_and_undo():
    asia, options = ss.examples.asia(), {"method": "likelihood-weighting", "samples": 300, "seed": 7}
    widget = Widget(asia.given({"dysp": "yes"}, **options))
    widget.send = lambda _: None
    widget.findings = {"xray": "yes"}
    assert widget.case["lung"] == asia.given({"xray": "yes"}, **options)["lung"]
    widget._handle_custom_msg({"id": 1, "action": "documents.undo", "arguments": "{}", "revision": 1}, [])
    assert widget.case["lung"] == asia.given({"dysp": "yes"}, **options)["lung"]
    with pytest.raises(ss.TooLargeError):
        Widget(asia.given(max_work=1)).case.marginals()


def test_a_widget_keeps_the_order_of_decisions():
    options, gain = ["yes", "no"], ss.Utility([[1, 0], [0, 5]], ["A", "B"])
    diagram = ss.InfluenceDiagram({"A": ss.Decision(options), "B": ss.Decision(options), "Gain": gain})
    assert Widget(diagram.solve(order=["B", "A"])).case.remaining == ("B", "A")
    assert Widget(diagram.solve(limited_memory=True)).case.limited_memory
