"""Learned evaluations, each with its estimators and its file."""
