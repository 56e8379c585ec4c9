"""Classifiers by Bayes' rule: naive Bayes and the Gaussian discriminants."""
