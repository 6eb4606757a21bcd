"""The contract that every model meets, so that one `fit`, `recover` and `compare` serve all."""

import contextvars
import dataclasses
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from psylab.errors import require_fields, require_within, unknown_name

Array = NDArray[Any]
Values = float | Array

MAX_SIMULATED_TRIALS = 20_000_000
# Assumed to be responses where a model declares no `response_columns`.
DEFAULT_RESPONSE_COLUMNS = ("choice", "rating", "rt")
# Each unit's column, whether the column's minimum is added, and the power of the column's range.
UNITS = {
    "reward": ("reward", True, 1),
    "1/reward": ("reward", False, -1),
    "rating": ("rating", True, 1),
    "rating difference": ("rating", False, 1),
}
_SHADOWED_PREFIX = "_shadowed_"
_VALIDATING = contextvars.ContextVar("validating", default=True)


@dataclasses.dataclass(frozen=True)
class Declaration:
    """The arguments of `parameter` for one field."""

    default: float
    limits: tuple[float, float]
    free: bool
    allowed: str | None
    nuisance: bool
    unit: str | None

    @property
    def domain(self) -> str:
        """The interval of valid values."""
        return self.allowed or f"[{self.limits[0]}, {self.limits[1]}]"


def parameter(
    default: float,
    limits: tuple[float, float],
    *,
    free: bool = True,
    allowed: str | None = None,
    nuisance: bool = False,
    unit: str | None = None,
) -> Any:
    """Declare a field of a model.

    `limits` is the range that `fit` searches, and `free` says whether it does so by default.
    `allowed` is the interval of valid values, such as "(0, inf)"; without it, the limits serve.
    `unit` is "reward" for a value and "1/reward" for an inverse temperature: `default` and
    `limits` then refer to rewards from 0 to 1, and `fit` converts them to the table's rewards.
    "rating" and "rating difference" do the same for a column of ratings.
    A `nuisance` parameter, such as a lapse rate, may rest on its lower limit without a flag, and
    `recover` simulates it at `default` unless `truth` names it.
    """
    if unit not in (None, *UNITS):
        raise unknown_name("unit", unit, UNITS)
    limits = validate_limits("limits", limits)
    declaration = Declaration(default, limits, free, allowed, nuisance, unit)
    return dataclasses.field(default=default, metadata={"psylab": declaration})


def validate_limits(name: str, limits: Any) -> tuple[float, float]:
    """Return `limits` as a (low, high) tuple, or raise ValueError."""
    array = np.asarray(limits)
    is_pair = array.shape == (2,) and array.dtype.kind in "iuf"
    if not (is_pair and np.isfinite(array).all() and array[0] < array[1]):
        raise ValueError(f"{name} is {limits!r}. Give two finite numbers, the lower one first.")
    low, high = array.tolist()
    return low, high


class _ClassNamespace(dict[str, Any]):
    """A class body that retains a method when a parameter has the same name."""

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self and isinstance(self[name], dataclasses.Field) and _is_method(value):
            name = _SHADOWED_PREFIX + name
        elif isinstance(value, dataclasses.Field) and _is_method(self.get(name)):
            super().__setitem__(_SHADOWED_PREFIX + name, self[name])
        super().__setitem__(name, value)


class _ModelType(type):
    @classmethod
    def __prepare__(cls, *_arguments: Any, **_keywords: Any) -> _ClassNamespace:
        return _ClassNamespace()


@dataclasses.dataclass(frozen=True)
class Model(metaclass=_ModelType):
    """A frozen dataclass whose fields are parameters and whose methods are equations.

    Write `loglik(trials)`, which returns one value per row of the table, and name the columns
    that it scores in `response_columns`. Write `simulate_trials(design, rng)` to fill those
    columns in. Parameters broadcast against the rows, which are the last axis: a number holds
    for every trial, shape (trials,) gives each trial its own value, and shapes (candidates, 1)
    and (candidates, trials) score many parameter sets at once.
    """

    response_columns: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *_values: Any, **keywords: Any) -> Self:
        require_fields(cls, keywords)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if not _VALIDATING.get():
            return
        for name, declaration in self.declarations().items():
            value = getattr(self, name)
            if isinstance(value, list | tuple | pd.Series):
                value = np.asarray(value)
                object.__setattr__(self, name, value)
            require_within(name, value, declaration.domain)

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """Return the fields that were declared with `parameter`, in order."""
        return dict(_list_declarations(cls))

    @classmethod
    def from_fit(cls, row: pd.Series | pd.DataFrame, **levels: Any) -> Self:
        """Return the model that a row of `fit`'s table describes.

        Say which level of a varied parameter you want, as in `drift="WL"`, or give one level
        per trial, as in `drift=trials["stim"]`.
        """
        if isinstance(row, pd.DataFrame):
            if len(row) != 1:
                raise ValueError(f"The table has {len(row)} rows. Pass one, such as fits.iloc[0].")
            row = row.iloc[0]
        values = {name: row[name] for name in cls.__dataclass_fields__ if name in row}
        for name, requested in levels.items():
            columns = [format_estimate_name(name, level) for level in np.atleast_1d(requested)]
            for missing in set(columns) - set(row.dropna().index):
                raise unknown_name("estimate", missing, row.dropna().index)
            estimates = row[columns].to_numpy(dtype=float)
            values[name] = estimates if np.ndim(requested) else estimates[0]
        for name, declaration in cls.declarations().items():
            if name in values:
                # The fit's `bounds` may have been wider than the declared limits.
                require_within(name, values[name], declaration.allowed or "(-inf, inf)")
            elif (declaration.free and not declaration.nuisance) or any(
                str(key).startswith(f"{name}[") for key in row.index
            ):
                raise ValueError(
                    f"The row has no single {name}. If it was varied, say which level you want: "
                    f"{cls.__name__}.from_fit(row, {name}=level)."
                )
        return build_model(
            cls, {n: v.item() if isinstance(v, np.generic) else v for n, v in values.items()}
        )

    def replace_parameters(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with `values`, without validation: cheap enough for every trial."""
        model = object.__new__(type(self))
        vars(model).update(vars(self), **values)
        return model

    def loglik(self, trials: pd.DataFrame) -> Array:
        """Return the log-likelihood of each row of `trials`."""
        return get_method(self, "evaluate")(get_method(self, "prepare")(trials))

    def simulate_trials(self, design: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """Return a copy of `design` with simulated values in the response columns."""
        raise ValueError(
            f"{type(self).__name__} needs a simulate_trials(self, design, rng) method."
        )

    # The remaining methods are optional hooks.

    @classmethod
    def prepare(cls, trials: pd.DataFrame) -> Any:
        """Do the part of `loglik` that needs no parameters. `fit` calls it once."""
        return trials

    def evaluate(self, prepared: Any) -> Array:
        """Do the rest of `loglik`, on the result of `prepare`."""
        raise NotImplementedError(f"{type(self).__name__} needs a loglik(self, trials) method.")

    def evaluate_gradient(
        self, prepared: Any, names: Sequence[str]
    ) -> tuple[Array, Mapping[str, Array]] | None:
        """Return `evaluate`'s terms and their derivatives by `names`, or None if unknown."""
        return None

    @classmethod
    def guess(cls, trials: pd.DataFrame) -> Mapping[str, Any]:
        """Return starting values for some parameters, from one participant's trials.

        Lists of values make several guesses. `fit` relies on guesses alone only for a model that
        writes `prepare` and `evaluate`, guesses every free parameter, and has enough trials.
        """
        return {}

    def rivals(self, prepared: Any) -> Mapping[str, Array]:
        """Return starting values for other maxima, given that this model is a local maximum.

        `fit` searches from each; a parameter that is left out starts at its current value.
        """
        return {}

    @classmethod
    def is_unimodal(cls, names: Collection[str], fixed: Mapping[str, Any]) -> bool:
        """Return whether the likelihood has one maximum in `names`, given the `fixed` values.

        `fit` then needs no `rivals`, and relies on a full `guess` however few the trials are.
        """
        return False

    @classmethod
    def assumptions(cls, trials: pd.DataFrame) -> dict[str, float]:
        """Return values that `fit` fixes for one participant, unless its options override them."""
        return {}

    @classmethod
    def task(cls, trials: pd.DataFrame) -> dict[str, Any]:
        """Like `assumptions`, but computed from the whole table and fixed for all participants."""
        return {}

    @classmethod
    def caution(cls, trials: pd.DataFrame) -> str:
        """Return why one participant's trials cannot support a fit, for `fit`'s `note`."""
        return ""

    def review_fit(self, prepared: Any) -> str:
        """Return a note on this fitted model, or raise ValueError to refuse the data."""
        return ""

    @classmethod
    def observed(cls, trials: pd.DataFrame) -> Array:
        """Return which rows are scored. By default, a row without any response is not."""
        present = [name for name in DEFAULT_RESPONSE_COLUMNS if name in trials.columns]
        columns = [name for name in cls.response_columns if name in trials.columns] or present[:1]
        if not columns:
            return np.ones(len(trials), dtype=bool)
        return np.logical_or.reduce([~pd.isna(trials[name].array) for name in columns])


@functools.lru_cache(maxsize=256)
def _list_declarations(model: type[Model]) -> tuple[tuple[str, Declaration], ...]:
    fields = model.__dataclass_fields__.values()
    return tuple((f.name, f.metadata["psylab"]) for f in fields if "psylab" in f.metadata)


def _is_method(value: object) -> bool:
    return callable(value) or isinstance(value, classmethod)


def find_definition(model: type, *names: str) -> type:
    """Return the most derived base of `model` that defines one of the methods `names`."""
    for base in model.__mro__:
        namespace = vars(base)
        if any(_SHADOWED_PREFIX + n in namespace or _is_method(namespace.get(n)) for n in names):
            return base
    return object


def get_method(model: Any, name: str) -> Callable[..., Any]:
    """Return the method `name` of a model or its class, even if a parameter has that name."""
    if callable(method := getattr(model, name)):
        return method
    instance, owner = (None, model) if isinstance(model, type) else (model, type(model))
    namespace = vars(find_definition(owner, name))
    return namespace.get(_SHADOWED_PREFIX + name, namespace[name]).__get__(instance, owner)


def build_model[M: Model](model: type[M], values: Mapping[str, Any]) -> M:
    """Instantiate `model` without validating `values`, which the caller has done."""
    token = _VALIDATING.set(False)
    try:
        return model(**values)
    finally:
        _VALIDATING.reset(token)


def format_estimate_name(name: str, level: object) -> str:
    """Return the column name for one level or coefficient of the parameter `name`."""
    return f"{name}[{level}]"


def resolve_model(model: Any, trials: pd.DataFrame | None = None) -> type[Model]:
    """Return the `Model` subclass to fit, or raise ValueError.

    A class outside the hierarchy, such as an associative rule, supplies one through its
    classmethod `build_response_model(trials)`.
    """
    if isinstance(model, type) and hasattr(model, "build_response_model"):
        model = model.build_response_model(trials)
    if isinstance(model, Model) or hasattr(model, "build_response_model"):
        raise ValueError(
            f"Pass the class {type(model).__name__} itself, without parentheses, and hold "
            "parameters at chosen values with fix={...}."
        )
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise ValueError(f"The model is {model!r}. Pass a subclass of psylab.Model.")
    for base in model.__mro__:
        for name, value in vars(base).items():
            if isinstance(value, dataclasses.Field):
                raise ValueError(
                    f"{model.__name__}.{name} is not a field yet. Write @dataclass(frozen=True) "
                    "above the class."
                )
    if isinstance(model.response_columns, str):
        raise ValueError(
            f"{model.__name__}.response_columns is a string. Write a tuple, with its comma: "
            f'("{model.response_columns}",).'
        )
    return model
