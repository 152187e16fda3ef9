"""`sepset convert`: save a model in another format."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sepset.cli.models import open_model
from sepset.errors import QueryError


def convert(
    model: str,
    /,
    output: Annotated[Path, Parameter(alias="-o")],
    *,
    rename: bool = False,
    discretise: bool = False,
    bins: int | None = None,
    unroll: int | None = None,
) -> None:
    """Save a model in another format.

    Parameters
    ----------
    model
        A model file, or the name of a built-in example.
    output
        The file to write: .json, .bif, .net, .xdsl, .dne, .xml or .uai, with or without .gz.
    rename
        Change the names that the format cannot hold, and keep the old ones as labels.
    discretise
        Turn continuous variables into intervals, which every format can hold.
    bins
        How many intervals to aim for; 16 unless given. It implies --discretise.
    unroll
        Save this many steps of a dynamic model as a plain one.
    """
    from sepset.formats import save

    loaded = open_model(model)
    if unroll is not None:
        if not hasattr(loaded, "unroll"):
            raise QueryError(f"{model} is not a dynamic model, so there is nothing to unroll.")
        loaded = loaded.unroll(unroll)
    if discretise or bins is not None:
        from sepset.model import discretising

        loaded = discretising.discretise(loaded, discretising.BINS if bins is None else bins)
    save(loaded, output, rename=rename)
