"""Policy search over the set points of the devices' own controllers."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.agents.home.base import Installation, home_of
from rlsuite.agents.home.baselines import car_can_wait, cheaper_hours
from rlsuite.agents.search.base import PolicySearch
from rlsuite.agents.search.optimizers import CMAOptimizer
from rlsuite.agents.search.policies import Policy, Shape
from rlsuite.core import checks
from rlsuite.core.agent import Detached
from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.envs.home import features as f
from rlsuite.envs.home import tables
from rlsuite.envs.home.controls import MARGIN, SetPoints, charging_h, follow
from rlsuite.envs.home.house import Home
from rlsuite.envs.home.occupants import AWAKE

#: What the set points depend on. Each is about 1 when it matters; see `_write_signals`.
SIGNALS = (
    *("1", "cheap", "dear", "rising", "spread", "sun_ahead", "sun_now", "cold_ahead"),
    *("hot_ahead", "mild_now", "awake_soon", "present", "morning", "evening", "ending", "weekend"),
)
_WALLS = "1 cheap dear rising sun_ahead sun_now mild_now awake_soon present morning ending"
_STORE = "1 cheap dear rising spread sun_ahead cold_ahead hot_ahead morning evening ending weekend"
#: Each set point, and the signals that it has a weight for.
WEIGHTED = {
    "heat": f"{_WALLS} cold_ahead",
    "cool": f"{_WALLS} hot_ahead",
    "tank": "1 cheap dear rising sun_ahead mild_now awake_soon present morning evening ending",
    "car": "1 cheap sun_ahead cold_ahead evening ending weekend",
    "appliance": "1 cheap sun_now sun_ahead",
    "buy": _STORE,
    "reserve": _STORE,
    "sell": "1 dear spread sun_ahead morning",
    "sun_heat": "1 cold_ahead hot_ahead sun_ahead",
    "sun_cool": "1 cold_ahead hot_ahead ending",
    "sun_tank": "1 morning present",
    "sun_car": "1 sun_ahead",
}
_WIDTH, _OUTPUTS = len(SIGNALS), len(WEIGHTED)
_PLACES = np.array(
    [
        SIGNALS.index(signal) * _OUTPUTS + output
        for output, signals in enumerate(WEIGHTED.values())
        for signal in signals.split()
    ]
)
_KELVINS = 3.0


class Scales(NamedTuple):
    """A house, with its usual price and the PV power of a bright noon."""

    home: Home
    price: float
    pv_kw: float


@kernel
def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@kernel
def _write_signals(scales: Scales, obs: Array, signals: Array) -> None:
    price, hour, ahead_c = obs[f.PRICE], obs[f.HOUR], obs[f.OUTDOOR_AHEAD_C]
    spread = obs[f.PRICE_HIGH] - obs[f.PRICE_LOW]
    rank = (price - obs[f.PRICE_LOW]) / (spread + 1e-3 * scales.price)
    signals[0], signals[1], signals[2] = 1.0, _share(1 - 3 * rank), _share(3 * rank - 2)
    signals[3] = min(max(2 * (obs[f.PRICE_SOON] - price) / scales.price, -2.0), 2.0)
    signals[4] = min(spread / scales.price, 3.0) - 1
    signals[5] = obs[f.PV_AHEAD_KWH] / (3 * scales.pv_kw) - 1
    signals[6] = obs[f.PV_KW] / scales.pv_kw
    signals[7], signals[8] = max(14 - ahead_c, 0.0) / 8, max(ahead_c - 14, 0.0) / 8
    signals[9] = (obs[f.OUTDOOR_C] - ahead_c) / 5
    signals[10], signals[11] = obs[f.AWAKE_SOON], obs[f.PRESENT]
    signals[12], signals[13] = _share(1 - abs(hour - 6) / 4), _share(1 - abs(hour - 20) / 4)
    signals[14], signals[15] = _share(1.5 - obs[f.HOURS_LEFT] / 8), obs[f.WEEKDAY] >= 5


@kernel
def _policy(
    policy: Policy, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    scales, signals, scores = policy.scratch.work, policy.scratch.features, policy.scratch.scores
    home, weights = scales.home, policy.genome
    _write_signals(scales, obs, signals)
    for output in range(_OUTPUTS):
        total = np.float32(0)
        for signal in range(_WIDTH):
            total += weights[signal * _OUTPUTS + output] * signals[signal]
        scores[output] = total

    # Whatever the weights, the band of the moment is kept and the car is ready in time.
    low_c, high_c = obs[f.LOW_C] + MARGIN, obs[f.HIGH_C] - MARGIN
    warm_c, cool_c = home.comfort.low_c[AWAKE], home.comfort.high_c[AWAKE]
    heat_c = min(max(warm_c + _KELVINS * (scores[0] - 0.5), low_c), high_c)
    car, full, full_tank = home.car, home.battery.store.capacity_kwh, home.tank.store.capacity_kwh
    car_kwh = car.target_kwh + MARGIN
    waits = car_can_wait(home, obs)
    wanted_kwh = car_kwh + car.trip_kwh * (scores[3] - 1)
    wait_h = float(obs[f.APPLIANCE_WAIT_H])
    best_hour = wait_h > 0 and cheaper_hours(obs, wait_h + 1) == 0
    if not waits and (signals[1] < 1 or charging_h(home, obs) + 1.5 > obs[f.DEPARTURE_H]):
        wanted_kwh = max(wanted_kwh, car_kwh)
    aims = SetPoints(
        heat_c=heat_c,
        cool_c=max(min(cool_c - _KELVINS * (scores[1] - 0.5), high_c), heat_c),
        tank_kwh=full_tank * _share(0.5 + 0.5 * scores[2]),
        car_kwh=0.0 if waits and signals[1] < 1 else wanted_kwh,
        start_appliance=scores[4] + best_hour > 0.5,
        buy_kwh=full * _share(scores[5]),
        reserve_kwh=full * _share(scores[6]),
        sell_kwh=full * _share(1.5 - scores[7]),
        sun_heat_c=min(warm_c + _KELVINS * scores[8], high_c),
        sun_cool_c=max(cool_c - _KELVINS * scores[9], low_c),
        sun_tank_kwh=full_tank * _share(1 + scores[10]),
        sun_car_kwh=car.capacity_kwh + car.trip_kwh * scores[11],
    )
    follow(home, obs, aims, action)


class _SetPointShape(Shape):
    kernel = staticmethod(_policy)

    def genomes(self, vectors: Array, centre: Array, scale: Array) -> Array:
        rows = np.zeros((len(vectors), _WIDTH * _OUTPUTS), np.float32)
        rows[:, _PLACES] = vectors
        return rows

    def allows(self, genome: Array) -> bool:
        return bool((abs(genome) < 1e20).all())


class SetPointSearch(PolicySearch):
    """Learns the smart home's set points as weighted sums of a few signals, by CMA-ES.

    The devices' own controllers then reach those set points. The search starts from all weights
    at zero, and sees only returns. It gains little after 50 million steps.

    Parameters
    ----------
    env : gymnasium.Env
        ``rlsuite/SmartHome-v0`` with continuous actions.
    population, sigma
        As for `CMAOptimizer`.
    episodes, trial_episodes, threads
        As for the other searchers.
    seed : int, optional
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        population: int = 32,
        sigma: float = 0.2,
        episodes: int = 6,
        trial_episodes: int = 12,
        threads: int | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        self.installation = Installation(self)
        price = pv_kw = 1.0
        if not isinstance(env, Detached):
            world = home_of(env).world
            steps = world.steps[world.played_hours() * world.steps_per_hour]
            price = float(np.abs(steps[:, tables.PRICE]).mean()) or 1.0
            pv_kw = float(steps[:, tables.PV].max()) or 1.0
        shape = _SetPointShape(self.obs_codec, self.action_codec)
        shape.normalised, shape.inputs, shape.outputs = 0, _WIDTH, _OUTPUTS
        shape.gene_scales = np.ones(_WIDTH * _OUTPUTS)
        shape.work = Scales(self.installation.home, price, pv_kw)
        optimizer = CMAOptimizer(
            np.zeros(_PLACES.size),
            population=population,
            sigma=sigma,
            diagonal=False,
            seed=self._seeds[0],
        )
        self.search(shape, optimizer, episodes, trial_episodes, None, threads, None)

    def formulas(self) -> str:
        """Return the score of each set point as a sum of signals."""
        weights = self.memory.genome.reshape(_WIDTH, _OUTPUTS).T
        lines = []
        for (name, signals), row in zip(WEIGHTED.items(), weights, strict=True):
            terms = [f"{row[SIGNALS.index(s)]:+.2f} {s}" for s in signals.split()[1:]]
            lines.append(f"{name} = {row[0]:.2f} {' '.join(terms)}")
        return "\n".join(lines)

    def get_state(self) -> dict[str, Any]:
        """Return the search, the house and the scales of the signals."""
        scales = {"price": self._shape.work.price, "pv_kw": self._shape.work.pv_kw}
        return super().get_state() | self.installation.get_state() | scales

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned."""
        self.installation.set_state(state)
        scales = (checks.number(name, state[name], 1e-12, 1e12) for name in ("price", "pv_kw"))
        self._shape.work = Scales(self.installation.home, *scales)
        self.memory = self._shape.policy()
        super().set_state(state)
