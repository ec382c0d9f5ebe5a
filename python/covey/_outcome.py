"""How a rank's function ended, and which of several failures the caller hears of."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar, cast

from ._errors import AbortedError, RankLostError
from ._group import Group

T = TypeVar("T")


class Outcome(Generic[T]):
    def __init__(
        self, rank: int, result: T | None = None, error: BaseException | None = None, blame: int = 0
    ) -> None:
        self.rank = rank
        self.result = result
        self.error = error
        self.blame = blame


# One failure makes the other ranks fail too, so the caller gets the one that is most to blame.
CONSEQUENCE, DEATH, EXCEPTION = 1, 2, 3


def failure(rank: int, error: BaseException) -> Outcome[Any]:
    if isinstance(error, SystemExit):  # it would end the caller, perhaps in silence
        exit_call, error = error, RankLostError(f"rank {rank} called sys.exit({error.code!r})")
        error.__cause__ = exit_call
        return Outcome(rank, error=error, blame=DEATH)
    follows = isinstance(error, AbortedError | RankLostError)
    return Outcome(rank, error=error, blame=CONSEQUENCE if follows else EXCEPTION)


def attempt(group: Group, fn: Callable[..., T], args: tuple[Any, ...]) -> Outcome[T]:
    try:
        with group:
            return Outcome(group.rank, fn(group, *args))
    except BaseException as error:
        return failure(group.rank, error)


def results_of(outcomes: Sequence[Outcome[T]]) -> list[T]:
    worst = max(outcomes, key=lambda outcome: outcome.blame)
    if worst.error is None:
        return [cast(T, outcome.result) for outcome in outcomes]
    if worst.blame != DEATH and hasattr(worst.error, "add_note"):
        worst.error.add_note(f"raised on rank {worst.rank}")
    raise worst.error
