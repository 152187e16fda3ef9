"""Edits that return a new model and keep every number that they can."""
