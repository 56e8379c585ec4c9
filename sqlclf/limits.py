"""The sizes past which sqlclf refuses. docs/limits.md gives the reasons."""

COLUMNS = 5_000
CLASSES = 1_000
CATEGORIES = 100_000  # of one column
CATEGORY_CLASS_PAIRS = 2_000_000  # over all columns
FOLDS = 1_000  # also the most rows for leave-one-out
