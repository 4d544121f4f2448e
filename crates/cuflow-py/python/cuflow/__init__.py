"""A zero-copy GPU dataflow framework for software-defined radio.

Build or load a `Flowgraph`, and write blocks on `sync_block` and its kin.
"""

from . import _process
from ._app import AppSink, AppSource, SinkLease, SourceLease
from ._block import (
    TPP_ALL_TO_ALL,
    TPP_CUSTOM,
    TPP_DONT,
    TPP_ONE_TO_ONE,
    WORK_AWAIT_MESSAGE,
    WORK_CALLED_PRODUCE,
    WORK_DONE,
    basic_block,
)
from ._fixed_rate import decim_block, interp_block, sync_block
from ._flowgraph import Flowgraph, Summary
from ._native import FlowgraphError, RunError, __version__
from ._values import Pdu, Tag
from ._vectors import vector_sink, vector_source

__all__ = [
    "TPP_ALL_TO_ALL",
    "TPP_CUSTOM",
    "TPP_DONT",
    "TPP_ONE_TO_ONE",
    "WORK_AWAIT_MESSAGE",
    "WORK_CALLED_PRODUCE",
    "WORK_DONE",
    "AppSink",
    "AppSource",
    "Flowgraph",
    "FlowgraphError",
    "Pdu",
    "RunError",
    "SinkLease",
    "SourceLease",
    "Summary",
    "Tag",
    "__version__",
    "basic_block",
    "decim_block",
    "interp_block",
    "sync_block",
    "vector_sink",
    "vector_source",
]

_process.prepare()
