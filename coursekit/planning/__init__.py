"""From a pilot table to a report: which features to measure, and in how many rows."""
