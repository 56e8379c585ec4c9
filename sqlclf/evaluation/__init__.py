"""Judging models: metrics, splits, cross-validation, ranking and explanations. All SQL over the scoring query."""
