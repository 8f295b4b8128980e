"""An appliance, such as a dishwasher, whose run can be put off but not broken off."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from rlsuite.core.jit import kernel
from rlsuite.envs.home.section import Kilowatts, Section, Share


class Appliance(NamedTuple):
    """An appliance, whose `chance` of being loaded on a day is zero if there is none."""

    power_kw: float = 0.0
    run_steps: int = 1
    window_steps: int = 1
    loaded_h: int = 0
    chance: float = 0.0


class ApplianceSection(Section):
    """The ``[appliance]`` table."""

    power_kw: Kilowatts = 0.7
    run_h: Annotated[int, Field(ge=1, le=12)] = 2
    loaded_h: Annotated[int, Field(ge=4, le=23)] = 19
    done_within_h: Annotated[int, Field(ge=1, le=22)] = 12
    days_share: Share = 0.7

    @model_validator(mode="after")
    def _run_fits(self) -> Self:
        if self.run_h > self.done_within_h:
            raise ValueError("run_h is longer than done_within_h")
        return self

    def build(self, hours: float) -> Appliance:
        """Return what the kernels need, for steps of `hours`."""
        run, window = (round(length / hours) for length in (self.run_h, self.done_within_h))
        return Appliance(float(self.power_kw), run, window, self.loaded_h, float(self.days_share))


@kernel
def start_choices(appliance: Appliance, steps_left: int) -> int:
    """Return at how many steps a load could start. It must finish within the episode."""
    return max(min(appliance.window_steps, steps_left) - appliance.run_steps + 1, 0)


@kernel
def starts(choices: float, asked: bool) -> bool:
    """Return whether a waiting load starts now. At its last chance it starts by itself."""
    return choices > 0.5 and (asked or choices < 1.5)
