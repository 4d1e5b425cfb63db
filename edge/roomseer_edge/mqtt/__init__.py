"""Delivery to a broker."""
