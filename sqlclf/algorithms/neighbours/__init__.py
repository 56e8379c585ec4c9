"""Exact k-nearest neighbours."""
