"""Bundled data sets, design matrices and populations with a known truth."""
