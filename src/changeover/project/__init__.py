"""One project's config, its chain of models, their usage and the user's guardrails."""
