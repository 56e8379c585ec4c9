"""Logistic regression and the linear support vector machine, on one solver."""
