"""A process that is started again whenever the simulation kills it."""

from collections.abc import Callable

from tests.harness.process import Process


class Node:
    process: Process

    def __init__(self, launch: Callable[[], Process]) -> None:
        self.launch = launch

    def start(self) -> None:
        self.process = self.launch()

    def kill_and_replace(self) -> None:
        self.require_running()
        self.process.kill()
        self.start()

    def require_running(self) -> None:
        """No fault is a reason for a process to end by itself."""
        if not self.process.running:
            raise RuntimeError(f"{self.process.name} ended:\n{self.process.output()[-2000:]}")

    def stop(self) -> None:
        self.process.kill()
