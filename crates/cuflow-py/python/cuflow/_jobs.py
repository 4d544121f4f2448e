"""What the tasks of `cuflow.ray` do. Any of them may be run twice, or killed at any point."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _native
from ._flowgraph import Flowgraph, Summary
from ._native import FlowgraphError, RunError
from ._staging import SHARE_IT, Outputs, attempt_name, make_attempt_folder, outputs_of

Slice = tuple[int, int | None]


@dataclass(frozen=True)
class Job:
    """One run of a flowgraph file. Relative paths start from `folder`."""

    path: Path
    variables: dict[str, Any]
    folder: Path
    device: str
    batch: int | None

    @property
    def label(self) -> str:
        return f"the run with {self.variables}"


class _Adjusted(Flowgraph):
    adjust: Callable[[_native.Graph], None] | None = None

    def _graph(self) -> _native.Graph:
        graph = super()._graph()
        if self.adjust is not None:
            self.adjust(graph)
        return graph


def survey_each(jobs: list[Job]) -> list[Outputs]:
    """Checks jobs on a worker, since the driver may lack their device."""
    outputs = []
    for job in jobs:
        try:
            outputs.append(_outputs(job))
        except FlowgraphError as error:
            raise FlowgraphError(f"{job.label}: {error}") from None
    return outputs


def survey_slices(job: Job, count: int) -> tuple[Outputs, list[Slice]]:
    with _loaded(job) as flowgraph:
        slices = flowgraph._graph().cut(job.device, count)
    return _outputs(job), slices


def run_slice(job: Job, stretch: Slice, scratch: Path) -> tuple[Path, Summary]:
    """Gives the folder that holds this attempt's parts."""
    folder = make_attempt_folder(scratch, attempt_name())
    with _loaded(job) as flowgraph:
        flowgraph.adjust = lambda graph: graph.only_slice(*stretch, folder)
        return folder, flowgraph.run()


def run_staged(
    job: Job, outputs: Outputs, stages: dict[Path, Path], parts: list[Path] | None
) -> tuple[str, Summary]:
    """Runs a job, or joins its parts, into the stage beside each output. Names this attempt."""
    attempt = attempt_name()
    folders = {home: make_attempt_folder(stage, attempt) for home, stage in stages.items()}

    def adjust(graph: _native.Graph) -> None:
        for block, path in outputs.paths.items():
            graph.set(block, "path", str(folders[path.parent] / path.name))
        if parts is not None:
            graph.only_join(parts)

    with _loaded(job) as flowgraph:
        flowgraph.adjust = adjust
        return attempt, flowgraph.run()


def _outputs(job: Job) -> Outputs:
    with _loaded(job) as flowgraph:
        return outputs_of(flowgraph._graph().written_files(job.device))


@contextlib.contextmanager
def _loaded(job: Job) -> Iterator[_Adjusted]:
    if not job.folder.is_dir():
        raise RunError(f"a worker has no folder {job.folder}; {SHARE_IT}")
    before = os.open(".", os.O_RDONLY)
    try:
        os.chdir(job.folder)
        flowgraph = _Adjusted.load(job.path, job.variables, device=job.device, batch=job.batch)
        assert isinstance(flowgraph, _Adjusted)
        yield flowgraph
    finally:
        os.fchdir(before)
        os.close(before)
