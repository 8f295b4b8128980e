"""A desktop window that shows pictures."""

import os

from rlsuite.core.arrays import Array
from rlsuite.core.drawing import pygame  # type: ignore[attr-defined]


class Window:
    """A window that takes the size of the picture that it shows."""

    def __init__(self, title: str) -> None:
        try:
            pygame.display.init()
        except pygame.error as error:
            raise OSError(f"Cannot open a window: {error}. Record a GIF instead.") from error
        pygame.display.set_caption(title)
        self._clock = pygame.time.Clock()

    @property
    def unseen(self) -> bool:
        """Whether there is no screen, so that SDL has fallen back on drawing to memory."""
        in_memory = pygame.display.get_driver() in ("offscreen", "dummy")
        return in_memory and "SDL_VIDEODRIVER" not in os.environ

    def show(self, pixels: Array) -> None:
        """Show an (height, width, 3) picture."""
        pygame.display.init()  # Another window may have been closed since.
        image = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != image.get_size():
            screen = pygame.display.set_mode(image.get_size())
        screen.blit(image, (0, 0))
        pygame.display.flip()

    def pressed(self) -> list[str]:
        """Return the names of the keys pressed since the last call. Closing counts as "escape"."""
        events = pygame.event.get()
        return [
            "escape" if event.type == pygame.QUIT else pygame.key.name(event.key)
            for event in events
            if event.type in (pygame.QUIT, pygame.KEYDOWN)
        ]

    def wait(self, fps: float) -> None:
        """Sleep until the next frame is due."""
        self._clock.tick(fps)

    def close(self) -> None:
        """Close the window."""
        pygame.display.quit()
