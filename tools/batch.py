"""Many files at once, on local processes or a Dask cluster, resuming where a run left off.

Each job is a process of its own wherever it runs, so one that crashes takes no other with it.
"""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..configs import FOLDER
from ..pipeline.errors import InputError, RunError
from ..pipeline.files import cache_folder, replacing
from ..pipeline.machine import cores
from ..pipeline.supervision.child import Child
from ..pipeline.supervision.supervisor import Supervisor
from ..stages.ingest.formats import files_of
from .notices import progress, say

SCHEDULER_WAIT_S = 15


class Job(NamedTuple):
    """`function`, as `module:name`, takes `task`. `inputs` are the files that it reads."""

    function: str
    task: Any
    inputs: list[str]


class Outcome(msgspec.Struct, frozen=True):
    """What a job returned, as decoded JSON, or else why it failed."""

    result: object = None
    error: str | None = None


def _run(request: bytes, stop: threading.Event | None = None) -> Outcome:
    """A job ends by itself if this process dies."""
    heard: dict[str, object] = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        task = msgspec.json.decode(request)
        supervisor = Supervisor(
            "seastare.tools.batch", ["job"], task, Path(folder), heard.__setitem__
        )
        try:
            while supervisor.running(0.2) and not (stop and stop.is_set()):
                pass
        except (InputError, RunError) as error:
            return Outcome(error=str(error).removeprefix("the job stage failed: "))
        finally:
            supervisor.close()
    return Outcome(heard["result"]) if "result" in heard else Outcome(error="the job was stopped")


def _locally(requests: dict[int, bytes], processes: int) -> Iterator[tuple[int, Outcome]]:
    stop = threading.Event()
    pool = ThreadPoolExecutor(processes)
    try:
        futures = {pool.submit(_run, request, stop): index for index, request in requests.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _on_cluster(requests: dict[int, bytes], scheduler: str) -> Iterator[tuple[int, Outcome]]:
    try:
        distributed = import_module("distributed")
        client = distributed.Client(scheduler, timeout=SCHEDULER_WAIT_S)
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: install seastare with the extra `cluster`"
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler}: {error}") from None
    with client:
        futures = {client.submit(_run, each, pure=False): index for index, each in requests.items()}
        for future in distributed.as_completed(futures):
            if future.status == "finished":
                yield futures[future], future.result()
            else:
                yield futures[future], Outcome(error=f"lost on the cluster: {future.exception()!r}")


def _stamp(paths: list[Path]) -> str:
    return repr(
        [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns)
            for path in paths
            if path.is_file()
        ]
    )


def _code_stamp() -> str:
    """So that no result outlives the code or the bundled model that made it."""
    folders = (FOLDER.parent / name for name in ("pipeline", "stages", "tools", "configs"))
    return _stamp(
        sorted(
            path
            for folder in folders
            for path in folder.rglob("*")
            if path.suffix in (".py", ".toml", ".json")
        )
    )


def run_jobs(jobs: list[Job], processes: int, scheduler: str | None) -> list[Outcome]:
    """Results wait in the cache until all are in, so an interrupted batch redoes only the rest."""
    requests = [msgspec.json.encode([job.function, job.task, str(Path.cwd())]) for job in jobs]
    kept = cache_folder() / "progress" / hashlib.sha256(b"".join(requests)).hexdigest()[:24]
    code = _code_stamp()
    stamps = (
        code + _stamp([path for each in job.inputs for path in files_of(each)]) for job in jobs
    )
    paths = [
        kept / hashlib.sha256(request + stamp.encode()).hexdigest()[:24]
        for request, stamp in zip(requests, stamps, strict=True)
    ]
    outcomes = {
        index: msgspec.json.decode(path.read_bytes(), type=Outcome)
        for index, path in enumerate(paths)
        if path.exists()
    }
    if outcomes:
        say(f"Resuming: {len(outcomes)} of {len(jobs)} are done already.")
    left = {index: request for index, request in enumerate(requests) if index not in outcomes}
    with progress("files", len(left)) as advance:
        for index, outcome in (
            _on_cluster(left, scheduler) if scheduler else _locally(left, processes or cores())
        ):
            outcomes[index] = outcome
            if outcome.error is None:
                with replacing(paths[index]) as file:
                    file.write(msgspec.json.encode(outcome))
            advance(1)
    shutil.rmtree(kept, ignore_errors=True)
    return [outcomes[index] for index in range(len(jobs))]


def _work(child: Child) -> None:
    function, task, folder = child.task
    os.chdir(folder)
    module, name = function.split(":")
    work: Callable[[Any, Path], Any] = getattr(import_module(module), name)
    child.tell("result", work(task, Path(child.folder)))


if __name__ == "__main__":
    job = Child()
    job.run(lambda: _work(job))
