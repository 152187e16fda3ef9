"""Pictures of models, cases and graphs."""
