"""The Build view: each action is one edit from `sepset.editing`, and one step to undo."""

from sepset.workbench.views.build import numbers as numbers
from sepset.workbench.views.build import structure as structure
