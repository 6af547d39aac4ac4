"""Whole games on small grids, solved over the boards that games reach."""
