"""Compile the kernels that the tests need, each once. `make kernels`."""

from sepset.runtime.compiling import signatures
from sepset.runtime.compiling.filling import fill_cache

# Those with more are unrolled for each number of states, and the tests need only a few of the numbers.
MOST_SIGNATURES = 2

if __name__ == "__main__":
    names = [name for name, listed in signatures.listed().items() if len(listed) <= MOST_SIGNATURES]
    fill_cache(names[::-1])  # The list starts with small kernels, which are best left to the end.
