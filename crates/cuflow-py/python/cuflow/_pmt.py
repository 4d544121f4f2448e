"""The common functions of GNU Radio's `pmt`, over plain values.

A pair of a dict and a vector is a `Pdu`, and a pair of a symbol and a value is a dict of one entry.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._values import Pdu

_VECTORS = {
    "u8": np.uint8,
    "s8": np.int8,
    "u16": np.uint16,
    "s16": np.int16,
    "u32": np.uint32,
    "s32": np.int32,
    "f32": np.float32,
    "f64": np.float64,
    "c32": np.complex64,
    "c64": np.complex128,
}


def _cons(first: Any, second: Any) -> Any:
    if isinstance(first, str):
        return {first: second}
    if isinstance(first, dict | None) and isinstance(second, np.ndarray):
        return Pdu(first, second)
    raise TypeError("a pair must be of a symbol and a value, or of a dict and a vector")


def _parts(pair: Any) -> tuple[Any, Any]:
    if isinstance(pair, Pdu):
        return pair.meta, pair.data
    if not _is_pair(pair):
        raise TypeError(f"{pair!r} is not a pair")
    ((key, value),) = pair.items()
    return key, value


def _is_pair(value: Any) -> bool:
    return isinstance(value, Pdu) or (isinstance(value, dict) and len(value) == 1)


def _to_pmt(value: Any) -> Any:
    is_pdu = isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], np.ndarray)
    return _cons(*value) if is_pdu else value


def _is_null(value: Any) -> bool:
    """In GNU Radio an empty dict is `PMT_NIL`."""
    return value is None or (isinstance(value, dict) and not value)


def _equal(a: Any, b: Any) -> bool:
    """Unlike `==`, it takes neither 0 for `PMT_F` nor a vector for its elements."""
    if _is_null(a) or _is_null(b):
        return _is_null(a) and _is_null(b)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)


def _is(*kinds: type) -> Callable[[Any], bool]:
    """A bool is no number here."""
    return lambda value: isinstance(value, kinds) and isinstance(value, bool) == (bool in kinds)


def _vector_functions(name: str, dtype: Any) -> dict[str, Any]:
    return {
        f"init_{name}vector": lambda count, items: np.array(list(items)[:count]).astype(dtype),
        f"make_{name}vector": lambda count, fill: np.full(count, fill, dtype),
        f"{name}vector_elements": lambda vector: np.asarray(vector).tolist(),
        f"{name}vector_ref": lambda vector, index: np.asarray(vector)[index].item(),
        f"is_{name}vector": lambda value: isinstance(value, np.ndarray) and value.dtype == dtype,
    }


MEMBERS: dict[str, Any] = {
    "PMT_NIL": None,
    "PMT_T": True,
    "PMT_F": False,
    **dict.fromkeys(["intern", "string_to_symbol", "symbol_to_string"], str),
    **dict.fromkeys(["from_bool", "to_bool"], bool),
    **dict.fromkeys(["from_long", "to_long", "from_uint64", "to_uint64"], int),
    **dict.fromkeys(["from_double", "to_double", "from_float", "to_float"], float),
    **dict.fromkeys(["from_complex", "to_complex"], complex),
    **dict.fromkeys(["eq", "eqv", "equal"], _equal),
    "to_pmt": _to_pmt,
    "to_python": lambda value: _parts(value) if isinstance(value, Pdu) else value,
    "cons": _cons,
    "car": lambda pair: _parts(pair)[0],
    "cdr": lambda pair: _parts(pair)[1],
    "length": len,
    "make_dict": dict,
    "dict_add": lambda entries, key, value: {**(entries or {}), key: value},
    "dict_ref": lambda entries, key, absent: (entries or {}).get(key, absent),
    "dict_has_key": lambda entries, key: key in (entries or {}),
    "is_null": _is_null,
    "is_dict": lambda value: isinstance(value, dict | None),
    "is_pair": _is_pair,
    "is_pdu": _is(Pdu),
    "is_symbol": _is(str),
    "is_bool": _is(bool),
    "is_integer": _is(int),
    "is_real": _is(float),
    "is_number": _is(int, float, complex),
    "is_uniform_vector": _is(np.ndarray),
}
for _name, _dtype in _VECTORS.items():
    MEMBERS.update(_vector_functions(_name, _dtype))
