"""The libraries whose models treegen reads, and finding an estimator inside its wrappers."""

from dataclasses import replace
from os import PathLike
from typing import Any

from treegen.errors import InputError
from treegen.importers.common.fitted_trees import FittedTrees
from treegen.importers.common.library import Reader
from treegen.importers.common.members import pool
from treegen.importers.common.recognition import known_class, require_fitted
from treegen.importers.libraries.lightgbm import LIGHTGBM
from treegen.importers.libraries.sklearn import SCIKIT_LEARN
from treegen.importers.libraries.sklearn.forests import is_id3, read_id3
from treegen.importers.libraries.xgboost import XGBOOST
from treegen.model import Model

LIBRARIES = (SCIKIT_LEARN, XGBOOST, LIGHTGBM)

_SEARCHES = {"GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"}


def own_model(source: Any) -> Model | None:
    """Return the Model that `source` is or holds, if treegen made it and nothing prepares its inputs."""
    if isinstance(source, Model):
        return source
    steps, estimator = unwrap(source)
    if steps or not is_id3(estimator):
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


def read(estimator: Any, given: Any) -> FittedTrees:
    """Read an estimator. `given` is a table of the kind that it is given, or None."""
    if is_id3(estimator):
        return _read_fitted(read_id3, estimator, given)
    if known_class(estimator, {"MultiOutputRegressor"}):
        return _read_fitted(_read_outputs, estimator, given)
    for library in LIBRARIES:
        if kind := known_class(estimator, library.readers, library.package):
            return _read_fitted(library.readers[kind], estimator, given)
    raise InputError(_refusal(estimator))


def _read_fitted(reader: Reader, estimator: Any, given: Any) -> FittedTrees:
    if hasattr(estimator, "fit"):  # a bare booster has none
        require_fitted(estimator)
    return reader(estimator, given)


def _read_outputs(estimator: Any, given: Any) -> FittedTrees:
    """Read a MultiOutputRegressor: each member adds to a score of its own."""
    outputs = [read(member, given) for member in estimator.estimators_]
    models = [fitted.model for fitted in outputs]
    if len({(model.link, model.divisor, len(model.base)) for model in models}) > 1:
        raise InputError("The members of this MultiOutputRegressor differ in kind. Convert them one by one.")
    features, members = pool(models[0].features, [(model, range(len(model.features))) for model in models])
    trees = tuple(replace(tree, first_score=score) for score, trees in enumerate(members) for tree in trees)
    model = replace(models[0], features=features, trees=trees, base=tuple(model.base[0] for model in models))
    return replace(outputs[0], model=model, ask=lambda table: (None, estimator.predict(table)))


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
