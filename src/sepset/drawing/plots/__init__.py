"""Plots of results, with matplotlib from the extra `plot`."""
