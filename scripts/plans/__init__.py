"""Generators of tests and inputs, a module for each kind of subject."""
