"""Learners: arrays in, parameters out."""
