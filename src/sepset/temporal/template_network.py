"""A dynamic network without its questions: all that inference, sampling and learning over time read of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from sepset.errors import listing
from sepset.model.annotations import Annotations
from sepset.model.base import Cuts
from sepset.model.distributions.distribution import Distribution
from sepset.model.distributions.gaussian import Gaussian
from sepset.model.immutable import remembered
from sepset.model.network import Network
from sepset.runtime.options import whole_number
from sepset.temporal.base import DynamicModel

Targets = str | Iterable[str] | None
Later = Mapping[str, Distribution | Sequence[Distribution]]
NOT_FOR_SEQUENCES = {
    "weights bins continuous merge_case hidden interventions": (
        "A dynamic network says which states and hidden variables there are, and each row is one observed step."
    )
}
"""What a fit to sequences says of the keywords that only other fits take."""


class TemplateNetwork(DynamicModel[Distribution, Network]):
    """The structure and numbers of a `DynamicNetwork`, which adds the questions that it answers."""

    continuous: tuple[str, ...]
    report: Any
    """How a learned network was made; None for any other."""

    _PLAIN, _NODE, _NODE_IN_WORDS = Network, Distribution, "a distribution, such as a Table"

    def __init__(
        self,
        first: Mapping[str, Distribution],
        later: Later | None = None,
        *,
        static: Mapping[str, Distribution] | None = None,
        final: Mapping[str, Distribution] | None = None,
        steps: int | None = None,
        annotations: Annotations | None = None,
        cuts: Cuts | None = None,
        report: Any = None,
    ) -> None:
        parts = {"first": first, "later": later or {}, "static": static or {}, "final": final or {}}
        _windows(self).update(self._arrange(parts, steps, annotations, cuts))
        self._set(continuous=self.opening.continuous, report=report)

    def _node_of(self, plain: Network, name: str) -> Distribution:
        return plain.distribution(name)

    def _stand_in_for_number(self) -> Gaussian:
        return Gaussian(0, 1)

    def _described(self, node: Distribution) -> str:
        return f"has the states {listing(node.states)}" if node.states else "is continuous"

    @property
    def free_parameters(self) -> int:
        """How many numbers define the network."""
        return sum(node.free_parameters for _, node in self.template.nodes())

    def index(self, variable: str) -> int:
        """Return the position of `variable` in `variables`."""
        return self.opening.index(variable)

    @property
    def units(self) -> Mapping[str, str]:
        """The unit of each measurement that was written with one in the table that the model was learned from."""
        return self.annotations.units

    def is_continuous(self, variable: str) -> bool:
        """Say whether `variable` takes numbers and has no states."""
        return self.opening.is_continuous(variable)

    def distribution(self, variable: str, step: int | None = None) -> Distribution:
        """Return the distribution of `variable` at `step`; by default, the one that goes on repeating."""
        if (versions := self.template.versions.get(variable)) is None:
            return self.opening.distribution(variable)
        return versions[-1 if step is None else self.template.version(variable, whole_number("step", step, 0))]

    def parents(self, variable: str, step: int | None = None) -> tuple[str, ...]:
        """Return the parents of `variable` at `step`; by default, those that go on repeating."""
        return self.distribution(variable, step).parents

    def window(self, step: int | None = None) -> Network:
        """Return one step as a plain network. Parents from earlier steps are roots, uniform or standard normal."""
        last, windows = self.template.longest_lag, _windows(self)
        step = last if step is None else min(whole_number("step", step, 0), last)
        return windows[step] if step in windows else windows.setdefault(step, self._window(step))

    def unroll(self, steps: int | None = None) -> Network:
        """Return the plain network of `steps` steps, with variables such as `Rain@0`. Static ones keep their names."""
        count = whole_number("steps", self.steps if steps is None else steps, 1)
        return self._unrolled_model(self.template.unrolled(count), count)


@remembered
def _windows(model: TemplateNetwork) -> dict[int, Network]:
    """The plain networks of the steps that have been asked for. An edited copy starts without."""
    return {}


Net = TypeVar("Net", bound=TemplateNetwork)
