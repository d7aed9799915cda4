"""Finding the estimator inside its wrappers, and the reader for it."""

from dataclasses import replace
from os import PathLike
from typing import Any

from treegen.errors import InputError
from treegen.importers import lightgbm, sklearn_boosting, sklearn_trees, xgboost
from treegen.importers.classes import known_class, library_of, require_fitted
from treegen.importers.draft import Draft
from treegen.importers.members import pool
from treegen.model import Model

_SEARCHES = {"GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"}
_READERS = sklearn_trees.READERS | sklearn_boosting.READERS


def own_model(source: Any) -> Model | None:
    """Return the Model that `source` is or holds, if treegen made it and nothing prepares its inputs."""
    if isinstance(source, Model):
        return source
    steps, estimator = unwrap(source)
    if steps or not known_class(estimator, {"ID3Classifier"}):
        return None
    require_fitted(estimator)
    model: Model = estimator.model_
    return model


def unwrap(source: Any) -> tuple[list[Any], Any]:
    """Return the steps that prepare the inputs, and the estimator that they feed."""
    steps: list[Any] = []
    while kind := known_class(source, {"Pipeline", "FrozenEstimator", *_SEARCHES}):
        if kind == "Pipeline":
            *before, source = (step for _, step in source.steps)
            steps += (step for step in before if step not in (None, "passthrough"))
        elif kind == "FrozenEstimator":
            source = source.estimator
        elif source.refit:
            require_fitted(source)
            source = source.best_estimator_
        else:
            raise InputError(f"This {kind} kept no best estimator. Fit it with refit=True.")
    return steps, source


def read(estimator: Any, given: Any) -> Draft:
    """Read an estimator. `given` is a table of the kind that it is given, or None."""
    if known_class(estimator, {"Booster"}):
        is_xgboost = "xgboost" in map(library_of, type(estimator).__mro__)
        return (xgboost.read_booster if is_xgboost else lightgbm.read_booster)(estimator, given)
    if kind := known_class(estimator, xgboost.WRAPPERS | lightgbm.WRAPPERS):
        require_fitted(estimator)
        return (xgboost.read_wrapper if kind in xgboost.WRAPPERS else lightgbm.read_wrapper)(estimator, given)
    if known_class(estimator, {"IsolationForest"}):
        require_fitted(estimator)
        return sklearn_trees.read_isolation_forest(estimator, given)
    if kind := known_class(estimator, {"MultiOutputRegressor", *_READERS}):
        require_fitted(estimator)
        return _READERS[kind](estimator) if kind in _READERS else _read_outputs(estimator, given)
    raise InputError(_refusal(estimator))


def _read_outputs(estimator: Any, given: Any) -> Draft:
    """Read a MultiOutputRegressor: each member adds to a score of its own."""
    drafts = [read(member, given) for member in estimator.estimators_]
    models = [draft.model for draft in drafts]
    if len({(model.link, model.divisor, len(model.base)) for model in models}) > 1:
        raise InputError("The members of this MultiOutputRegressor differ in kind. Convert them one by one.")
    features, members = pool(models[0].features, [(model, range(len(model.features))) for model in models])
    trees = tuple(replace(tree, first_score=score) for score, trees in enumerate(members) for tree in trees)
    model = replace(models[0], features=features, trees=trees, base=tuple(model.base[0] for model in models))
    return replace(drafts[0], model=model, ask=lambda table: (None, estimator.predict(table)))


def _refusal(thing: Any) -> str:
    if isinstance(thing, type):
        return f"{thing.__name__} is a class. Pass a fitted instance of it."
    if isinstance(thing, str | PathLike):
        return f"{str(thing)!r} is a path, not a model. Open it with treegen.importers.open_source()."
    if known_class(thing, {"AdaBoostRegressor"}):
        return (
            "AdaBoostRegressor answers with a weighted median of its trees, and treegen compiles sums. "
            "Use GradientBoostingRegressor."
        )
    return (
        f"treegen cannot convert an object of type {type(thing).__name__}. Pass a fitted decision tree, "
        "forest or boosted trees from scikit-learn, XGBoost or LightGBM, or a pipeline that ends in one."
    )
