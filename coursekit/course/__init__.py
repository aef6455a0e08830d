"""The course as files: copying it for a student, and refreshing its notebooks."""
