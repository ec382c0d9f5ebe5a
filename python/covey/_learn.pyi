from collections.abc import Callable
from typing import Any, Literal, TypedDict, final

from numpy.typing import NDArray

_Array = NDArray[Any]
_Settings = dict[str, Any]
_Games = tuple[bytes, ...] | list[tuple[str, str, Any]]
_Spell = Callable[[Any], str | None]

DENSITY_MAX_FEATURES: int

class _NmfFit(TypedDict):
    w: bytearray
    h: bytearray
    norm: float
    relative_error: float
    objective: float
    iterations: int
    stop: str

def nmf_fit(
    matrix: Any, w: _Array | None, h: _Array | None, settings: _Settings, ranks: int, /
) -> _NmfFit: ...

@final
class _LinearModel:
    def encode(self) -> bytes: ...
    def coefficients(self, columns: int, /) -> tuple[bytearray, bytearray]: ...

class _LinearFit(TypedDict):
    model: _LinearModel
    passes: int
    average_loss: float
    converged: bool

def linear_fit(
    matrix: Any,
    labels: _Array,
    importances: _Array | None,
    earlier: _LinearModel | bytes | None,
    settings: _Settings,
    ranks: int,
    /,
) -> _LinearFit: ...

@final
class DensityModel:
    def __new__(cls, encoded: bytes, /) -> DensityModel: ...

class _DensityFit(TypedDict):
    model: DensityModel
    classes: list[tuple[str, int, int, float]]  # label, rows, grid points, prior
    level: int
    basis: str
    alpha: float
    alphas: bytearray
    losses: bytearray
    rows_outside: int
    method: str

def density_fit(
    matrix: _Array,
    labels: _Array,
    categorical: _Array | None,
    lambdas: _Array,
    earlier: DensityModel | None,
    settings: _Settings,
    ranks: int,
    /,
) -> _DensityFit: ...
def density_predict(
    model: DensityModel,
    matrix: _Array,
    wanted: Literal["classes", "probabilities", "densities"],
    ranks: int,
    /,
) -> bytearray: ...

class _RateFit(TypedDict):
    names: list[str]
    standings: bytearray  # per player: mean, sigma, rating, last time, games, points of the curve
    points: bytearray  # time, mean, sigma
    state: bytes
    model: dict[str, float]
    settings: str
    home_advantage: tuple[float, float]
    dated: bool
    columns: dict[str, str]
    log_evidence: float
    iterations: int
    converged: bool
    games: int
    unplayed: int
    pools: int
    doubt: str | None  # about the priors

_State = bytes | tuple[bytes]  # the bytes, or a file's path

def rate_fit(
    games: _Games | None,
    spell: _Spell,
    format: _Settings,
    priors: bytes | list[tuple[str | None, float, float]],
    state: _State | None,
    as_priors: bool,
    settings: _Settings,
    ranks: int,
    /,
) -> _RateFit: ...
def rate_save(state: bytes, path: bytes, /) -> None: ...
def rate_predict(
    games: _Games,
    spell: _Spell,
    format: _Settings,
    state: bytes,
    /,
) -> tuple[bytearray, list[str], int, float, float, int]: ...
