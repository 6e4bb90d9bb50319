"""What Weir's own scikit-learn estimators share."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from detector.models.scorers import Array


def check_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,) or weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must have a weight for each row, none negative and not all zero")
    return weights


def check_training(classifier: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Array]:
    """Validate a classifier's input and set its `classes_`. The labels come back as indices into those."""
    X, y = validate_data(classifier, X, y, dtype=np.float32)
    check_classification_targets(y)
    classifier.classes_, y = np.unique(y, return_inverse=True)
    return X, y, check_weights(sample_weight, len(X))


def check_rows(estimator: Any, X: Any) -> Array:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float32, reset=False)
