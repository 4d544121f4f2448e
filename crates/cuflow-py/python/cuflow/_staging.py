"""Keeps a task's files out of sight until it has succeeded.

A *stage* is a hidden folder beside some outputs. Each attempt at a task writes in a folder of its
own there, and only the driver moves one attempt's files into place.
"""

import os
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ._native import FlowgraphError, RunError

SHARE_IT = "it must be on a file system that every machine has at the same path"


@dataclass(frozen=True)
class Outputs:
    """The `path` of each block that writes, and all the files that those stand for."""

    paths: dict[str, Path]
    files: list[Path]


def outputs_of(written: Iterable[tuple[str, Path, Path | None, bool]]) -> Outputs:
    """Refuses an output that a second attempt could spoil."""
    paths, files = {}, []
    for block, file, named, appends in written:
        if file == Path(os.devnull):
            continue
        if appends:
            fault = f"appends to {file}, which a retry would do twice; remove `append`"
        elif file.is_symlink() or (file.exists() and not file.is_file()):
            fault = f"writes to {file}, which is a pipe, a device or a link; name a plain file"
        elif named is None or named.parent != file.parent:
            fault = f"writes {file}, which its `path` does not name; run it without Ray"
        else:
            home = file.parent.resolve()
            paths[block] = home / named.name
            files.append(home / file.name)
            continue
        raise FlowgraphError(f"block `{block}` cannot run on Ray: it {fault}")
    return Outputs(paths, files)


def attempt_name() -> str:
    return f"{os.getpid()}-{uuid.uuid4().hex}"


def make_attempt_folder(stage: Path, attempt: str) -> Path:
    # With no parents, so that a task that outlives its driver cannot bring a stage back.
    try:
        (stage / attempt).mkdir()
    except FileNotFoundError:
        raise RunError(f"a worker has no folder {stage}; {SHARE_IT}") from None
    return stage / attempt


class Stages:
    """The driver's stages, by the folder that each is in."""

    def __init__(self) -> None:
        self._stages: dict[Path, Path] = {}

    def within(self, home: Path) -> Path:
        if home not in self._stages:
            stage = home / f".cuflow-{uuid.uuid4().hex}"
            try:
                stage.mkdir()
            except OSError as error:
                advice = f"{error.strerror}; {SHARE_IT}"
                raise FlowgraphError(f"cannot make a folder in {home}: {advice}") from None
            self._stages[home] = stage
        return self._stages[home]

    def beside(self, outputs: Outputs) -> dict[Path, Path]:
        return {path.parent: self.within(path.parent) for path in outputs.paths.values()}

    def publish(self, outputs: Outputs, attempt: str) -> None:
        # In order, so that SigMF's data is there before its metadata.
        moves = [
            (file, home / file.name)
            for home, stage in self.beside(outputs).items()
            for file in sorted((stage / attempt).iterdir())
        ]
        for _, target in moves:
            # A sink that makes up its own names could not see that this one was taken.
            if target not in outputs.files and os.path.lexists(target):
                raise RunError(f"{target} already exists; remove it, or change the sink's `path`")
        for file, target in moves:
            file.replace(target)

    def remove(self) -> None:
        for stage in self._stages.values():
            shutil.rmtree(stage, ignore_errors=True)
