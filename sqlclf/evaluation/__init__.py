"""Judging models: metrics, splits, cross-validation, ranking and explanations. All of it is SQL over the scoring query."""
