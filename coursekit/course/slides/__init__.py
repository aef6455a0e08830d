"""A lecture as a deck of slides, with speaker's notes and a handout."""
