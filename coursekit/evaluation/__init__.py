"""How well a rule does."""
