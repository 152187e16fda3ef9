"""`report`: the sections in their order, and the file."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Unpack, overload

from sepset.diagnosis.arguments import Names
from sepset.diagnosis.scenario_comparison import QUANTILES, ScenarioComparison, compare_scenarios, stated_targets
from sepset.drawing.outlines import outline_of
from sepset.drawing.wording import scenario_phrases
from sepset.errors import FormatError, QueryError, a_kind, listing, wrong_kind
from sepset.graph.named import counted
from sepset.inference.methods import CaseOptions
from sepset.model.base import Model
from sepset.model.scenarios import Scenario, Scenarios
from sepset.reporting.assumptions import assumptions_section
from sepset.reporting.graph import graph_section
from sepset.reporting.markup import Content, in_words, joined, note, prose, table, tag
from sepset.reporting.results import results_section, summary_section
from sepset.runtime.files import FilePath, replacing
from sepset.runtime.notices import notice
from sepset.runtime.options import unknown_option, whole_number

MOST_BARS, MOST_PHRASES = 40, 30
HEAD = (
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)


class ReportOptions(CaseOptions, total=False):
    targets: Names | Mapping[str, str | None] | None
    scenarios: str | Iterable[str] | Scenarios | None
    baseline: bool
    title: str | None
    quantiles: Iterable[float]
    bars: int | None
    method: str | None


@overload
def report(model: Model | ScenarioComparison, path: None = None, **options: Unpack[ReportOptions]) -> str: ...
@overload
def report(model: Model | ScenarioComparison, path: FilePath, **options: Unpack[ReportOptions]) -> None: ...
def report(
    model: Model | ScenarioComparison, path: FilePath | None = None, **options: Unpack[ReportOptions]
) -> str | None:
    """Save a report as one .html file that needs no network and prints well; or with no `path`, return its text.

    It has the targets under each scenario, a tornado chart for each, the graph, and every node's notes and numbers.

    Parameters
    ----------
    model
        Or the result of `compare_scenarios`, which is then not solved again. Only `title` and `bars` go with that.
    targets
        As in `compare_scenarios`; or a mapping from each to the state that its headline and its tornado are about.
    scenarios, baseline, quantiles, method
        As in `compare_scenarios`, with the method's options. The tornadoes are those of the first scenario.
    title
        By default, the model's name.
    bars
        How many bars a tornado may have. With 0 there are none, which saves most of the time. By default there are
        10, or as many as can be worked out in 30 seconds for all the targets together.

    Examples
    --------
    >>> import sepset as ss
    >>> ss.report(ss.examples.asia().with_scenarios({"Smoker": {"smoke": "yes"}}), "asia.html", targets="dysp")
    """
    comparison = None
    if isinstance(model, ScenarioComparison):
        comparison, model = model, model.model
    if not isinstance(model, Model):
        raise wrong_kind("A report", "a Network, an InfluenceDiagram or a MarkovField", model)
    if path is not None and not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise QueryError(f"The second argument is a file's name, not {a_kind(path)}.")
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise FormatError("A report's name must end in .html. For a PDF, print that from a browser.", str(path))
    for name in options.keys() - ReportOptions.__annotations__.keys():
        if name == "target":
            raise QueryError("There is no option 'target' here. Did you mean 'targets'?")
        raise unknown_option(name, ReportOptions.__annotations__)
    if comparison is not None and (settled := sorted(options.keys() - {"title", "bars"})):
        raise QueryError(f"These scenarios are already compared. Give {listing(settled)} to compare_scenarios instead.")
    if not model.variables:
        raise QueryError("The model has no variables, so there is nothing to report.")
    rest: dict[str, Any] = {"quantiles": QUANTILES, **options}
    title, targets = rest.pop("title", None), rest.pop("targets", None)
    bars = None if (bars := rest.pop("bars", None)) is None else whole_number("bars", bars, 0, MOST_BARS)
    states = dict(targets) if isinstance(targets, Mapping) else {}
    for name in (name for name, state in states.items() if state is not None):
        model.state_index(name, states[name])
    is_chosen = targets is not None or comparison is not None
    if comparison is None:
        comparison = compare_scenarios(model, list(states) if isinstance(targets, Mapping) else targets, **rest)
    text = _page(comparison, str(title or model.annotations.name or "Model report"), states, bars)
    if not is_chosen and not stated_targets(model):
        notice(f"No target was named or is marked in the model, so the report is about {listing(comparison.targets)}.")
    if path is None:
        return text
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
    return None


def _page(comparison: ScenarioComparison, title: str, states: Mapping[str, str | None], bars: int | None) -> str:
    model, targets = comparison.model, comparison.targets
    sections = {
        "Summary": [summary_section(comparison, states), _warning(comparison)],
        "Scenarios": _scenarios(comparison),
        "The model": graph_section(model, targets),
        "Results": results_section(comparison, states, bars),
        "Notes": _notes(model),
        "Assumptions": assumptions_section(model, targets),
        "Method": _method(comparison),
    }
    places = {name: name.lower().replace(" ", "-") for name, contents in sections.items() if contents}
    contents = tag("nav", (tag("a", name, href=f"#{place}") for name, place in places.items()))
    header = tag("header", tag("h1", title), note(_size(model)), prose(model.annotations.description, "lead"), contents)
    body = [tag("section", tag("h2", name), sections[name], id=place) for name, place in places.items()]
    sheet = files("sepset.reporting").joinpath("report.css").read_text(encoding="utf-8")
    head = f"<head>{HEAD}{tag('title', title)}\n<style>\n{sheet}</style></head>"
    return f'<!doctype html>\n<html lang="en">{head}\n{tag("body", tag("main", header, body))}</html>\n'


def _size(model: Model) -> str:
    outline = outline_of(model, "report")
    kind = "An influence diagram" if hasattr(model, "decisions") else "A Bayesian network"
    links = counted(len(outline.arcs) + len(outline.edges), "link")
    kind = kind if hasattr(model, "dag") else "A Markov field"
    return f"{kind} of {counted(len(outline.nodes), 'variable')} and {links}"


def _scenarios(comparison: ScenarioComparison) -> Content:
    rows, scenarios = [], comparison.scenarios
    if list(scenarios.values()) == [Scenario()]:
        return None
    for name, scenario in scenarios.items():
        phrases = scenario_phrases(comparison.model, scenario) or ["Nothing is entered"]
        rest = [f"and {len(phrases) - MOST_PHRASES:,} more"] * (len(phrases) > MOST_PHRASES)
        facts = tag("ul", (tag("li", phrase) for phrase in phrases[:MOST_PHRASES] + rest))
        rows.append([[tag("strong", name), prose(scenario.description, "note")], facts])
    setting = "A variable that is set is changed by intervention: its effects follow, and its causes stay as they were."
    intervenes = any(scenario.interventions for scenario in scenarios.values())
    return [table(["Scenario", "What it assumes"], rows, 2, "scenarios"), note(setting) if intervenes else None]


def _notes(model: Model) -> Content:
    """Return the texts on the canvas, and what is said of submodels. Uses of one part say the same, so once."""
    about = model.annotations
    texts = [("", text) for box in about.text_boxes for text in (box.text, box.description) if text.strip()]
    texts += [
        (own.part or own.label or name, own.description) for name, own in about.submodels.items() if own.description
    ]
    return [joined(tag("h4", name) if name else None, prose(text)) for name, text in dict.fromkeys(texts)]


def _warning(comparison: ScenarioComparison) -> Content:
    estimated = [name for name, case in comparison.items() if not case.exact]
    if unreliable := [f"“{name}”" for name in estimated if not comparison[name].accuracy.reliable]:
        return tag(
            "p", f"The figures for {in_words(unreliable)} are unreliable estimates. See Method.", class_="warning"
        )
    return note("These are estimates. See Method for their errors.") if estimated else None


def _method(comparison: ScenarioComparison) -> Content:
    from importlib.metadata import version

    rows, has_numbers = [], any(map(comparison.model.is_continuous, comparison.targets))
    for name, case in comparison.items():
        if not case.exact:
            verdict = "Estimated" if case.accuracy.reliable else "Estimated, and unreliable"
            posteriors = [own[name] for own in comparison.posteriors().values()]
            rows.append([name, " ".join([f"{verdict}.", *_errors(posteriors), *case.accuracy.remarks])])
        elif not getattr(case, "optimal", True):
            rows.append([name, "No one policy can be improved, but a better strategy may exist."])
    exact = "The figures of the other scenarios" if rows else "The figures"
    sentences = [f"{exact} are exact for the assumptions above, up to rounding."] * (len(rows) < len(comparison))
    sentences.append("No figure allows for doubt about the assumptions themselves.")
    if has_numbers:
        sentences.append(
            "The 95% quantile is the value that is exceeded one time in 20. The mean beyond a quantile, or expected "
            "shortfall, is the average of the values that exceed it. SD is the standard deviation."
        )
    made = note(f"Made with sepset {version('sepset')}.")
    return [table(["Scenario", "Accuracy"], rows, 2) if rows else None, tag("p", " ".join(sentences)), made]


def _errors(posteriors: list[Any]) -> list[str]:
    """Return sentences on the largest errors that the method reports."""
    chances, means, gaps = [], [], []
    for own in posteriors:
        errors = getattr(own, "standard_errors", None) or {}
        if hasattr(own, "states"):
            chances += [error for error in errors.values() if error > 1e-9]
            gaps += [high - low for low, high in (own.bounds or {}).values()]
        elif errors.get("mean", 0) > 1e-9 * getattr(own, "sd", 0) > 0:
            means.append(errors["mean"] / max(abs(own.mean), own.sd / 100))
    templates = {
        "The error of a probability is put at up to {:.2g} percentage points.": chances,
        "The bounds of a probability are up to {:.2g} percentage points apart.": gaps,
        "The error of a mean is put at up to {:.2g}% of it.": means,
    }
    return [template.format(100 * max(sizes)) for template, sizes in templates.items() if sizes]
