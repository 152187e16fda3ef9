"""The options that make a case: findings and a method."""

import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, cast

from cyclopts import Parameter

from sepset.errors import QueryError, SepsetError, UnknownVariableError, listing, wrong_kind

if TYPE_CHECKING:
    from sepset.inference.case import Case
    from sepset.model.base import Model
    from sepset.model.scenarios import Scenario

ONE_OFF_STEPS = 1_000_000  # About what loading the compiler costs, and far less than compiling.
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_RANGE = re.compile(rf"(?!.*\.\.\.)(?:{_NUMBER})?\.\.(?:{_NUMBER})?")


@Parameter(name="*", group="Findings")
@dataclass
class FindingOptions:
    given: Annotated[list[str], Parameter(alias=("--evidence", "-g"))] = field(default_factory=list)
    """A finding, as VARIABLE=STATE, VARIABLE=NUMBER, VARIABLE=LOW..HIGH or VARIABLE!=STATE. Repeat for more."""
    likelihood: list[str] = field(default_factory=list)
    """Virtual evidence: a likelihood for each state, as xray=yes:4,no:1."""
    belief: list[str] = field(default_factory=list)
    """Soft evidence: the posterior that a variable must have, as dysp=yes:0.8,no:0.2."""
    saved_findings: bool = False
    """Also enter the findings and interventions that were saved with the model."""
    scenario: str | None = None
    """Enter the saved scenario of this name. Another finding on one of its variables, or --do, replaces its own."""

    def interventions(self, model: "Model") -> dict[str, Any]:
        """Return the saved interventions that are asked for."""
        saved = model.annotations.interventions if self.saved_findings else {}
        settings = self._scenario(model).interventions
        observed = dict(self._typed(model)) if settings else {}
        return {**saved, **{variable: value for variable, value in settings.items() if variable not in observed}}

    def _scenario(self, model: "Model") -> "Scenario":
        from sepset.model.scenarios import Scenario, scenario_named

        return Scenario() if self.scenario is None else scenario_named(model.annotations.scenarios, self.scenario)

    def findings(self, model: "Model") -> list[tuple[str, Any]]:
        pairs = self._typed(model)
        named = {variable for variable, _ in pairs}
        saved = list(model.annotations.findings.items()) if self.saved_findings else []
        return saved + [pair for pair in self._scenario(model).findings.items() if pair[0] not in named] + pairs

    def _typed(self, model: "Model") -> list[tuple[str, Any]]:
        """Return the findings that are written out on the command line."""
        from sepset.model.findings import Belief, Between, Likelihood, Not

        pairs: list[tuple[str, Any]] = []
        for text in self.given:
            variable, sign, state = assignment(model, text, "!?=", "VARIABLE=STATE")
            if not _fits(model, variable, state):
                if sign == "=" and (ends := _RANGE.fullmatch(state)):
                    pairs.append((variable, Between(*(float(end) if end else None for end in ends.groups()))))
                    continue
                refuse_stray_findings(model, [piece.strip() for piece in state.split(",")[1:]])
            if sign == "=" and model.is_continuous(variable):
                pairs.append((variable, model.number(variable, state)))
                continue
            state = state if state in model.states(variable) else state.strip()
            pairs.append((variable, state if sign == "=" else Not(state)))
        for kind, texts in ((Likelihood, self.likelihood), (Belief, self.belief)):
            for text in texts:
                variable, _, numbers = assignment(model, text, "=", "VARIABLE=STATE:NUMBER,STATE:NUMBER")
                pairs.append((variable, kind(numbers_by_state(model, variable, numbers))))
        return pairs


@Parameter(name="*", group="Method")
@dataclass
class MethodOptions:
    method: str | None = None
    """The inference method. By default it is exact, and refused if too large; regressions, trees and equations are
    estimated. With approximate, what is too large is estimated too."""
    seconds: float | None = None
    """How long an estimate may take."""
    max_memory: float | None = None
    """The bytes that an answer may take, such as 8e9."""
    max_work: float | None = None
    """The operations that an answer may take; 1e9 take about a second. Unlike --seconds, this is repeatable."""
    samples: int | None = None
    """How many samples a sampler draws."""
    seed: int | None = None
    """The same seed gives the same random result."""
    option: list[str] = field(default_factory=list)
    """Another option of the method, as NAME=VALUE: precision=0.001, order=["a","b"]."""

    def keywords(self) -> dict[str, Any]:
        import json

        keywords = {name: value for name, value in vars(self).items() if name != "option"}
        for text in self.option:
            name, sign, value = text.partition("=")
            if not sign:
                raise QueryError(f"An option is written NAME=VALUE, not {text!r}.")
            if name in ("findings", "method", "self", "data", "targets"):
                raise QueryError(f"A method has no option {name!r}.")
            name = name.replace("-", "_")
            if keywords.get(name) is not None:
                raise QueryError(f"The option {name!r} is given twice.")
            try:
                keywords[name] = json.loads(value)
            except (ValueError, RecursionError):
                keywords[name] = value
        return {name: value for name, value in keywords.items() if value is not None}


def intervened(model: "Model", settings: list[str]) -> "Model":
    """Return the network in which each VARIABLE=STATE is set by intervention."""
    states = interventions(model, settings)
    return cast("Model", cast(Any, model).do(states)).annotated(overridden(model, states).annotations)


def overridden(model: "Model", variables: Collection[str]) -> "Model":
    """Return the model whose scenarios and saved interventions leave these variables to --do."""
    saved = {name: state for name, state in model.annotations.interventions.items() if name not in variables}
    scenarios = {name: own.carried(dict.fromkeys(variables)) for name, own in model.scenarios.items()}
    return model.annotated(replace(model.annotations, interventions=saved, scenarios=scenarios))


def interventions(model: "Model", settings: list[str]) -> dict[str, Any]:
    """Return the state or number to which each variable is set; or for STATE:NUMBER,..., its probabilities."""
    if not hasattr(model, "do"):
        raise wrong_kind("--do", "a Network or an InfluenceDiagram", model)
    states: dict[str, Any] = {}
    for text in settings:
        variable, _, value = assignment(model, text, "=", "VARIABLE=STATE")
        is_random = ":" in value and not model.is_continuous(variable) and not _fits(model, variable, value)
        state = numbers_by_state(model, variable, value) if is_random else value
        if states.setdefault(variable, state) != state:
            raise QueryError(f"{variable!r} cannot be set to both {states[variable]!r} and {state!r}.")
    return states


def make_case(model: "Model", findings: FindingOptions | None, method: MethodOptions | None) -> "Case":
    """Return the case that the options describe."""
    from sepset.runtime.kernels import allow_uncompiled

    allow_uncompiled(ONE_OFF_STEPS)
    if findings and (settings := findings.interventions(model)):
        if not hasattr(model, "do"):
            raise wrong_kind("A saved intervention", "a Network or an InfluenceDiagram", model)
        model = cast(Any, model).do(settings)
    return model.given((findings or FindingOptions()).findings(model), **(method or MethodOptions()).keywords())


def refuse_stray_findings(model: "Model", texts: Iterable[str]) -> None:
    """Refuse any of these that is no variable but a finding, written without an option of its own."""
    for text in texts:
        if text not in model and "=" in text and text.partition("=")[0] in model:
            raise QueryError(f"Each finding needs its own --given, as in --given {shlex.quote(text)}.")


def variable_list(model: "Model", text: str) -> list[str]:
    """Split a list of variables at its commas, except those inside a variable's name."""
    pieces, names = text.split(","), []
    while pieces:
        longest = next((n for n in range(len(pieces), 1, -1) if ",".join(pieces[:n]) in model), 1)
        name, pieces = ",".join(pieces[:longest]), pieces[longest:]
        names.append(name if name in model else name.strip())
    return names


def assignment(model: "Model", text: str, sign: str, form: str) -> tuple[str, str, str]:
    """Split at the sign that follows a variable's name. Names and states may hold such signs themselves."""
    splits = [(text[: at.start()], at[1], text[at.end(1) :]) for at in re.finditer(f"(?=({sign}))", text)]
    if not splits:
        raise QueryError(f"A finding is written {form}, not {text!r}.")
    known = [split for split in splits if split[0] in model]
    known = known or [(name.strip(), *rest) for name, *rest in splits if name.strip() in model]  # type: ignore[misc]
    if not known:
        raise UnknownVariableError(splits[0][0], model.variables)
    fitting = [split for split in known if _fits(model, split[0], split[2])] or known
    if len(fitting) > 1:
        raise QueryError(f"{text!r} could be a finding on any of {listing(split[0] for split in fitting)}.")
    return fitting[0]


def _fits(model: "Model", variable: str, value: str) -> bool:
    try:
        (model.number if model.is_continuous(variable) else model.state_index)(variable, value)
    except SepsetError:
        return False
    return True


def numbers_by_state(model: "Model", variable: str, text: str) -> dict[str, float]:
    states = model.states(variable)
    numbers = text.split(",")
    if re.fullmatch(f"{_NUMBER}(,{_NUMBER})*", text) and len(numbers) == len(states):
        return dict(zip(states, map(float, numbers), strict=True))
    parts = list(re.finditer(f"(.*?):{_NUMBER}(?:,|$)", text, re.DOTALL))
    weights = {part[1] if part[1] in states else part[1].strip(): float(part[2]) for part in parts}
    if not parts or parts[-1].end() < len(text) or len(weights) < len(parts):
        example = ",".join(f"{state}:NUMBER" for state in states[:3]) + ",..." * (len(states) > 3)
        raise QueryError(f"Give each state of {variable!r} one number, as in {variable}={example}, not {text!r}.")
    return weights
