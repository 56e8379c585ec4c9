"""What naive Bayes and the Gaussian discriminants share: class priors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlclf.algorithms.base import Algorithm
from sqlclf.algorithms.settings import class_numbers, per_class, setting
from sqlclf.display import Table, fixed
from sqlclf.features.dataset import Dataset
from sqlclf.fitted import Fitted

VARIANCE_FLOOR = 1e-9  # of a class, as a share of the feature's own variance over all classes


class Prior(NamedTuple):
    class_id: int
    prior: float


@dataclass(frozen=True, kw_only=True)
class Generative(Algorithm):
    priors: Any = setting(None, class_numbers("uniform"), "class probabilities; none learns them")

    def fit_priors(self, data: Dataset) -> list[Prior]:
        if self.priors is None:
            weights = [label.weight for label in data.classes]
        elif self.priors == "uniform":
            weights = [1.0] * len(data.classes)
        else:
            weights = per_class(self.priors, data.classes, "priors")
        return [Prior(id, weight / sum(weights)) for id, weight in enumerate(weights)]

    def describe_priors(self, fitted: Fitted) -> Table:
        rows = zip(fitted.classes, fitted.parameters["priors"])
        return Table("Priors", ["class", "rows", "prior"], [(c.label, c.rows, fixed(p.prior)) for c, p in rows])
