"""The Diagnose view."""

from sepset.workbench.views.diagnose import actions as actions
from sepset.workbench.views.diagnose import choices as choices
