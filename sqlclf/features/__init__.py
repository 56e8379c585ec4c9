"""From a source's columns to what algorithms learn from."""
