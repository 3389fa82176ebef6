"""One stage as a process of the supervisor."""

import msgspec

from ..pipeline.supervision.child import Child
from .assembly.run_stage import run_stage
from .assembly.task import Task

if __name__ == "__main__":
    child = Child()
    child.run(lambda: run_stage(child.name, msgspec.convert(child.task, Task), child))
