"""The exceptions, one for each covey_status."""


class Error(Exception):
    """The base of covey's exceptions."""


class ArgumentError(Error, ValueError):
    """The call's own arguments are wrong."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out."""


class PlatformError(Error, OSError):
    """The operating system or MPI refused."""


class MismatchError(Error, RuntimeError):
    """Two ranks made different calls."""


class RankLostError(Error, RuntimeError):
    """A rank that was needed died, failed or left."""


class DeadlineError(Error, TimeoutError):
    """The group's deadline passed."""


class AbortedError(Error, RuntimeError):
    """A rank aborted the group."""


class DataError(Error, ValueError):
    """A file or its values cannot be used."""


class DeadlockError(Error, RuntimeError):
    """Ranks wait for each other, and none can go on."""


_IN_STATUS_ORDER = (
    ArgumentError,
    OutOfMemoryError,
    PlatformError,
    MismatchError,
    RankLostError,
    DeadlineError,
    AbortedError,
    DataError,
    DeadlockError,
)
for _class in (Error, *_IN_STATUS_ORDER):
    _class.__module__ = "covey"


def for_status(status: int) -> type[Error]:
    return dict(enumerate(_IN_STATUS_ORDER, start=1)).get(status, Error)


def summary_of(error: BaseException) -> str:
    """Its repr, in a form that C takes. The other ranks must hear of it even if repr fails."""
    try:
        return repr(error).replace("\0", " ").encode(errors="backslashreplace").decode()
    except Exception:
        return type(error).__name__
