"""One stage as a process of the supervisor."""

import msgspec

from ..pipeline.child import Child
from ..pipeline.links import Links
from .task import Task, stage_class


def _serve(child: Child) -> None:
    task = msgspec.convert(child.task, Task)
    with Links(task.stream_id) as links:
        stage_class(child.name, task)(child.name, task, links, child).run()


if __name__ == "__main__":
    child = Child()
    child.run(lambda: _serve(child))
