"""A progress bar for work that turns out to be slow."""

import sys
import threading
import time
from typing import Any, ClassVar, Self

_DELAY_SECONDS = 0.5


class Progress:
    """A bar on standard error that appears after half a second and vanishes at the end.

    By default it shows only on a terminal, from the main thread, and outside any other bar.
    """

    _outermost: ClassVar["Progress | None"] = None

    def __init__(self, label: str, *, enabled: bool | None = None) -> None:
        if enabled is None:
            on_terminal = sys.stderr is not None and sys.stderr.isatty()
            enabled = on_terminal and threading.current_thread() is threading.main_thread()
        self.enabled = enabled and Progress._outermost is None
        self._label, self._began = label, time.perf_counter()
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self.enabled:
            Progress._outermost = self
        return self

    def update(self, share: float, note: str = "") -> None:
        """Show that `share` of the work, from 0 to 1, is done."""
        if not self.enabled or time.perf_counter() - self._began < _DELAY_SECONDS:
            return
        if self._bar is None:
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._task = self._bar.add_task(self._label, total=1.0)
            self._bar.start()
        self._bar.update(self._task, completed=share, description=f"{self._label} {note}")

    def __exit__(self, *exception: object) -> None:
        if self.enabled:
            Progress._outermost = None
        if self._bar is not None:
            self._bar.stop()
