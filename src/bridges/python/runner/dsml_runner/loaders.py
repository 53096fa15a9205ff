"""Makes an iterator over a PyTorch DataLoader into something that can be copied.

One that outlives the model's call is settled at the end of that call: it draws the rest of its
epoch's indices at once, and gives up its workers. Doing so only when it is copied would make a
line's course depend on when that is."""

from __future__ import annotations

import itertools
import sys
import weakref
from typing import Any, Callable

from .reviving import wrap_once

MODULE = "torch.utils.data.dataloader"
# Per iterator, the indices that it has drawn in this epoch, which workers fetch ahead of time.
unsettled: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()
OWN_NAMES = "_dsml_names"  # the attributes that it has whether or not it has workers


def noting_starts(method: Callable[..., None]) -> Callable[..., None]:
    def call(iterator: Any, *arguments: Any, **named: Any) -> None:
        method(iterator, *arguments, **named)
        vars(iterator).setdefault(OWN_NAMES, [*vars(iterator), OWN_NAMES])
        if iterator._dataset_kind == sys.modules[MODULE]._DatasetKind.Map:
            unsettled[iterator] = []

    return call


def noting_indices(method: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def call(iterator: Any) -> Any:
        index = method(iterator)
        unsettled.get(iterator, []).append(index)
        return index

    return call


def watch_loaders() -> None:
    if module := sys.modules.get(MODULE):
        wrap_once(module._BaseDataLoaderIter, "__init__", noting_starts)
        wrap_once(module._BaseDataLoaderIter, "_reset", noting_starts)
        wrap_once(module._MultiProcessingDataLoaderIter, "_next_index", noting_indices)


def dismiss_workers(iterator: Any) -> None:
    module = sys.modules[MODULE]
    iterator._shutdown_workers()
    iterator.__class__ = module._SingleProcessDataLoaderIter
    iterator.__dict__ = {name: vars(iterator)[name] for name in vars(iterator)[OWN_NAMES]}
    iterator._num_workers = 0
    iterator._dataset_fetcher = module._DatasetKind.create_fetcher(
        iterator._dataset_kind,
        iterator._dataset,
        iterator._auto_collation,
        iterator._collate_fn,
        iterator._drop_last,
    )


def settle(iterator: Any, drawn: list[Any]) -> None:
    length = len(iterator)
    rest = list(itertools.islice(iterator._sampler_iter, length + 1))
    if len(rest) > length:  # its sampler is endless
        iterator._sampler_iter = itertools.chain(rest, iterator._sampler_iter)
        return
    iterator._sampler_iter = iter(drawn[iterator._num_yielded :] + rest)
    if iterator._num_workers:
        dismiss_workers(iterator)


def settle_loaders() -> None:
    for iterator, drawn in list(unsettled.items()):
        del unsettled[iterator]
        if hasattr(getattr(iterator._index_sampler, "sampler", iterator._index_sampler), "__len__"):
            settle(iterator, drawn)
