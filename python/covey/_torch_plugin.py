"""The entry point that `import torch` calls, so that "covey" is a known back end."""

from typing import Any


def _create(*arguments: Any) -> Any:
    from ._torch import ProcessGroup

    return ProcessGroup(*arguments)


def register_torch_backend() -> None:
    """Makes "covey" a back end of torch.distributed. An installed package does so by itself."""
    import torch.distributed as dist

    if dist.is_available():
        dist.Backend.register_backend("covey", _create, devices=["cpu"])
