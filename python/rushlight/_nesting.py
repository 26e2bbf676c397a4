"""The containers in which an exported model takes and returns its tensors."""

import collections
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_SEQUENCES = {"builtins.tuple", "builtins.list", "collections.deque"}
_DICTS = {"builtins.dict", "collections.OrderedDict", "collections.defaultdict"}


class Record(dict[str, Any]):
    """Stands for a class that only the exporting program had, such as transformers' outputs.

    A field can be reached as `record.logits`, `record["logits"]` or `record[0]`.
    """

    def __missing__(self, key: object) -> Any:
        if isinstance(key, int):
            return list(self.values())[key]
        raise KeyError(key)

    def __getattribute__(self, name: str) -> Any:
        # A field called "values" or "keys" is still reached by index or key.
        if name in self and not hasattr(dict, name):
            return self[name]
        return super().__getattribute__(name)


@dataclass(frozen=True)
class Nest:
    """A container, or with no `kind`, a leaf. `keys` is None where only the order counts."""

    kind: str | None
    children: tuple["Nest", ...]
    keys: tuple[Any, ...] | None

    @staticmethod
    def parse(text: str, named_tuples: Mapping[str, Any]) -> "Nest":
        def visit(node: Mapping[str, Any]) -> Nest:
            children = tuple(map(visit, node["children_spec"]))
            keys = _keys_of(node, named_tuples)
            is_keyed = keys is not None and len(keys) == len(children)
            return Nest(node["type"], children, tuple(keys or ()) if is_keyed else None)

        _version, root = json.loads(text)
        return visit(root)

    def count_leaves(self) -> int:
        return 1 if self.kind is None else sum(child.count_leaves() for child in self.children)

    def flatten(self, value: Any, path: str) -> Iterator[tuple[str, Any]]:
        """Each leaf of `value`, after its name as Python would write it."""
        if self.kind is None:
            yield path, value
            return
        items = self._items_of(value, path)
        for key, child, item in zip(
            self.keys or range(len(items)), self.children, items, strict=True
        ):
            yield from child.flatten(item, f"{path}[{key!r}]")

    def _items_of(self, value: Any, path: str) -> Sequence[Any]:
        if self.keys is not None and isinstance(value, Mapping):
            if set(value) != set(self.keys):
                raise TypeError(f"{path} must have the keys {list(self.keys)}, not {list(value)}")
            return [value[key] for key in self.keys]
        if isinstance(value, Sequence) and self.kind not in _DICTS:
            if len(value) != len(self.children):
                raise TypeError(f"{path} must have {len(self.children)} items, not {len(value)}")
            return value
        if self.kind not in _DICTS and self.keys and all(hasattr(value, str(k)) for k in self.keys):
            return [getattr(value, key) for key in self.keys]
        raise TypeError(f"{path} was exported as a {self.kind}, but got {type(value).__name__}")

    def fill(self, leaves: Iterator[Any]) -> Any:
        if self.kind is None:
            return next(leaves)
        items = [child.fill(leaves) for child in self.children]
        if self.keys is None:
            return items if self.kind == "builtins.list" else tuple(items)
        if self.kind == "collections.namedtuple":
            return _named_tuple(self.keys)(*items)
        return (dict if self.kind in _DICTS else Record)(zip(self.keys, items, strict=True))


@functools.cache
def _named_tuple(fields: tuple[str, ...]) -> Any:
    make_class: Any = collections.namedtuple
    return make_class("Output", fields, rename=True)


def _keys_of(node: Mapping[str, Any], named_tuples: Mapping[str, Any]) -> list[Any] | None:
    kind, keys = node["type"], node["context"]
    if kind is None or kind in _SEQUENCES:
        return None
    if kind == "collections.defaultdict":
        keys = keys["dict_context"]
    elif kind == "collections.namedtuple":
        keys = named_tuples.get(keys, {}).get("field_names")
    elif isinstance(keys, str):
        try:
            keys = json.loads(keys)
        except ValueError:
            return None  # A user's class may write its context in any way.
    if not isinstance(keys, list):
        return None
    if kind not in _DICTS and keys and isinstance(keys[0], list):
        keys = keys[0]  # A data class lists its fields, and then those that were None.
    return [tuple(key) if isinstance(key, list) else key for key in keys]
