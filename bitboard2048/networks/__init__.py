"""Learned evaluations, each with its compiled form and its file."""
