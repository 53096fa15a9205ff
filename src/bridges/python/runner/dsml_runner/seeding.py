"""The global generators of Python, NumPy and PyTorch, which dropout and shuffling draw from."""

from __future__ import annotations

import random
import sys
from typing import Any

import numpy as np


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed([seed & 0xFFFFFFFF, seed >> 32])
    torch = sys.modules.get("torch")
    if torch:
        torch.default_generator.manual_seed(seed)
        # A new hook's key must not be one that the state brought from another process.
        torch.utils.hooks.RemovableHandle.next_id = seed >> 2
        if torch.cuda.is_available():
            torch.cuda.manual_seed_all(seed)


def global_states() -> tuple[Any, ...]:
    """What changes if any of them is drawn from."""
    legacy: Any = np.random.get_state()
    states = [random.getstate(), legacy[1].tobytes(), legacy[2]]
    torch = sys.modules.get("torch")
    if torch:
        on_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        states += [state.numpy().tobytes() for state in (torch.get_rng_state(), *on_gpus)]
    return tuple(states)
