"""Runs a flowgraph file on a Ray cluster, over many recordings or over time slices of one.

Call `ray.init` first. The flowgraph, its inputs and its outputs must be on a shared file system.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

try:
    import ray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("cuflow.ray needs Ray: pip install 'cuflow[ray]'") from error

from . import _jobs
from ._block import counting_number
from ._flowgraph import Summary, _plain
from ._native import FlowgraphError, RunError
from ._staging import Outputs, Stages

__all__ = ["run_each", "run_sliced"]

# Seconds for cancelled tasks to end, before their folders are removed regardless.
_PATIENCE = 30


def run_each(
    path: str | os.PathLike[str],
    variables: Iterable[Mapping[str, Any]],
    *,
    batch: int | None = None,
    task_options: Mapping[str, Any] | None = None,
) -> list[Summary]:
    """Runs a flowgraph file once for each dict of variables, and gives each run's summary.

    All are checked before any starts. If some fail, the rest still finish, and then `RunError`
    names them. `task_options` are Ray's, such as `num_gpus` and `max_retries`.
    """
    if isinstance(variables, Mapping):
        raise TypeError('give a dict for each run, as in [{"input": "a.cu8"}, {"input": "b.cu8"}]')
    with contextlib.closing(_Tasks(task_options or {})) as tasks:
        jobs = [tasks.job(path, each, batch) for each in variables]
        outputs = tasks.result(tasks.submit(_jobs.survey_each, jobs))
        _refuse_shared_files(jobs, outputs)
        runs = {
            tasks.submit(_jobs.run_staged, job, own, tasks.stages.beside(own), None): number
            for number, (job, own) in enumerate(zip(jobs, outputs, strict=True))
        }
        summaries, failures = {}, {}
        for run in _as_they_end(runs):
            number = runs[run]
            try:
                attempt, summaries[number] = tasks.result(run, jobs[number].label)
                tasks.stages.publish(outputs[number], attempt)
            except (FlowgraphError, RunError) as failure:
                failures[number] = failure
    if failures:
        lines = [str(failures[number]) for number in sorted(failures)]
        heading = f"{len(failures)} of {len(jobs)} runs failed, and the others are complete:"
        raise RunError("\n".join([heading, *lines])) from failures[min(failures)]
    return [summaries[number] for number in range(len(jobs))]


def run_sliced(
    path: str | os.PathLike[str],
    variables: Mapping[str, Any] | None = None,
    *,
    slices: int | None = None,
    scratch: str | os.PathLike[str] | None = None,
    batch: int | None = None,
    task_options: Mapping[str, Any] | None = None,
) -> list[Summary]:
    """Runs a flowgraph file in time slices, and joins them into the outputs of a single run.

    There are at most `slices`; by default, as many as the cluster can run at once. Their items
    wait in `scratch`, or else beside the first output. Gives each slice's summary.
    `FlowgraphError` says why a flowgraph cannot be sliced.
    """
    with contextlib.closing(_Tasks(task_options or {})) as tasks:
        job = tasks.job(path, variables or {}, batch)
        count = tasks.capacity if slices is None else counting_number("slices", slices)
        outputs, stretches = tasks.result(tasks.submit(_jobs.survey_slices, job, count))
        stages = tasks.stages.beside(outputs)
        home = next(iter(stages), job.folder) if scratch is None else Path(scratch).resolve()
        runs = {
            tasks.submit(_jobs.run_slice, job, stretch, tasks.stages.within(home)): stretch[0]
            for stretch in stretches
        }
        done = {
            run: tasks.result(run, f"the slice from item {runs[run]}") for run in _as_they_end(runs)
        }
        join = tasks.submit(_jobs.run_staged, job, outputs, stages, [done[run][0] for run in runs])
        attempt, _ = tasks.result(join, "the join")
        tasks.stages.publish(outputs, attempt)
    return [done[run][1] for run in runs]


class _Tasks:
    """The tasks of one call. Each has a GPU, if the cluster has any."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        if not ray.is_initialized():
            raise RuntimeError("there is no Ray cluster; call ray.init first")
        cluster = ray.cluster_resources()
        self._options = {"num_cpus": 1, "num_gpus": 1 if cluster.get("GPU") else 0, **options}
        needs = {"CPU": self._options["num_cpus"], "GPU": self._options["num_gpus"]}
        fitting = [int(cluster.get(kind, 0) / need) for kind, need in needs.items() if need]
        self.capacity = max(min(fitting, default=1), 1)
        self.stages = Stages()
        self._remote: dict[Callable[..., Any], Any] = {}
        self._unfinished: set[Any] = set()

    def job(
        self, path: str | os.PathLike[str], variables: Mapping[str, Any], batch: int | None
    ) -> _jobs.Job:
        batch = None if batch is None else counting_number("batch", batch)
        device = "cuda" if self._options["num_gpus"] else "cpu"
        return _jobs.Job(Path(path).absolute(), _plain(dict(variables)), Path.cwd(), device, batch)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if function not in self._remote:
            self._remote[function] = ray.remote(**self._options)(function)
        task = self._remote[function].remote(*arguments)
        self._unfinished.add(task)
        return task

    def result(self, task: Any, label: str | None = None) -> Any:
        """Raises the package's own errors in place of Ray's."""
        prefix = "" if label is None else f"{label}: "
        try:
            result = ray.get(task)
        except ray.exceptions.RayError as error:
            self._unfinished.discard(task)
            cause = getattr(error, "cause", None)
            kind = FlowgraphError if isinstance(cause, FlowgraphError) else RunError
            raise kind(f"{prefix}{cause or error}") from error
        self._unfinished.discard(task)
        return result

    def close(self) -> None:
        try:
            for task in self._unfinished:
                ray.cancel(task, force=True)
            if self._unfinished:
                ray.wait([*self._unfinished], num_returns=len(self._unfinished), timeout=_PATIENCE)
        finally:
            self.stages.remove()


def _as_they_end(tasks: Iterable[Any]) -> Iterator[Any]:
    waiting = list(tasks)
    while waiting:
        ended, waiting = ray.wait(waiting)
        yield from ended


def _refuse_shared_files(jobs: list[_jobs.Job], outputs: list[Outputs]) -> None:
    writers: dict[Path, int] = {}
    for number, own in enumerate(outputs):
        for file in own.files:
            if (first := writers.setdefault(file, number)) != number:
                both = f"{jobs[first].label} and {jobs[number].label} both write {file}"
                raise FlowgraphError(f"{both}; make the output's `path` a variable")
