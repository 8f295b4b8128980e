"""Draws a cutaway house with its energy flows, above charts of temperature, price and charge."""

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.drawing import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    TILE,
    WHITE,
    Canvas,
    Point,
)
from rlsuite.envs.home import features as f
from rlsuite.envs.home import state as s
from rlsuite.envs.home import tables
from rlsuite.envs.home.occupants import ASLEEP, AWAY

if TYPE_CHECKING:
    from rlsuite.envs.home.env import SmartHomeEnv

_WIDTH, _GROUND, _HEIGHT = 720, 318, 500
_HUB, _BUS = (196.0, 226.0), 226.0
_NIGHT, _DAY, _GRASS = (188, 198, 222), (219, 238, 250), (186, 212, 170)
_COOL, _MILD, _WARM = (205, 226, 245), (253, 248, 236), (250, 214, 184)
_WIRE = (205, 205, 202)
#: Each consumer's table in the house file, key in `info`, label and place along the floor.
_CONSUMERS = (
    ("tank", "water_heater_kwh", "hot water", 300),
    ("appliance", "appliance_kwh", "appliance", 376),
    ("heat_pump", "heat_pump_kwh", "heat pump", 456),
    ("car", "car_charger_kwh", "car", 618),
)


def _blend(share: float, *colours: Any) -> tuple[int, ...]:
    stops = np.linspace(0, 1, len(colours))
    return tuple(round(np.interp(share, stops, channel)) for channel in zip(*colours, strict=True))


class HomePainter:
    """Draws an env. It remembers the steps that it has drawn, which the charts show."""

    def __init__(self) -> None:
        self._episode: tuple[float, float] | None = None
        self._seen: dict[int, Array] = {}

    def picture(self, env: "SmartHomeEnv") -> Array:
        """Return the picture of the env's current state."""
        step, obs, hours = int(env.state[s.STEP]), env.obs, env.world.home.hours
        if (episode := (env.state[s.SEED], env.state[s.EPISODE])) != self._episode:
            self._episode, self._seen = episode, {}
        recent = range(step - round(24 / hours), step)
        self._seen = {at: seen for at, seen in self._seen.items() if at in recent}
        self._seen[step] = obs[: f.OUTDOORS].copy()
        kw = dict(zip(s.INFO_KEYS, env.last_info * (step > 0) / hours, strict=True))
        canvas = Canvas(_WIDTH, _HEIGHT)
        _scenery(canvas, env)
        _flows(canvas, env, kw, step)
        _devices(canvas, env, kw)
        self._charts(canvas, env, step)
        return canvas.pixels()

    def _charts(self, canvas: Canvas, env: "SmartHomeEnv", step: int) -> None:
        home, house, seen = env.world.home, env.house, np.array(list(self._seen.values()))
        ago_h = (np.array(list(self._seen)) - step) * home.hours
        stores = [
            (name, seen[:, column] / full * 100, colour)
            for name, column, full, colour in (
                ("battery", f.BATTERY_KWH, home.battery.store.capacity_kwh, GREEN),
                ("tank", f.TANK_KWH, home.tank.store.capacity_kwh, RED),
                ("car", f.CAR_KWH, home.car.capacity_kwh, PURPLE),
            )
            if getattr(house, name)
        ]
        if house.car:
            stores[-1][1][seen[:, f.PRESENT] == 0] = np.nan
        first = int(env.world.first_hours[int(env.state[s.EPISODE])]) * env.world.steps_per_hour
        prices = env.world.steps[
            first : first + env.world.length, [tables.PRICE, tables.EXPORT_PRICE]
        ]
        band = [("", seen[:, column], _WIRE) for column in (f.LOW_C, f.HIGH_C)]
        indoors = [*band, ("mass", seen[:, f.MASS_C], MUTED), ("air", seen[:, f.AIR_C], RED)]
        paid = [("import", seen[:, f.PRICE], BLUE), ("export", seen[:, f.EXPORT_PRICE], ORANGE)]
        charts = (
            ("°C", indoors, home.comfort.low_c[ASLEEP] - 2, home.comfort.high_c[ASLEEP] + 2),
            ("Price", paid, min(prices.min(), 0), max(1.1 * prices.max(), 0.01)),
            ("Charge, %", stores, 0, 100),
        )
        for number, (title, lines, low, high) in enumerate(charts):
            left, top, wide, tall = 44 + 236 * number, _GROUND + 56, 190, 102
            canvas.box(left, top, wide, tall, WHITE, radius=3)
            canvas.text(title, (left, top - 11), size=11, style="Sans-Bold", anchor="midleft")
            for value, y in (high, top + 4), (low, top + tall - 4):
                label = f"{value:.0f}" if abs(high) >= 10 else f"{value:.2f}"
                canvas.text(label, (left - 5, y), size=10, colour=MUTED, anchor="midright")
            for label, x, anchor in ("24 h ago", left, "midleft"), ("now", left + wide, "midright"):
                canvas.text(label, (x, top + tall + 10), size=10, colour=MUTED, anchor=anchor)
            right = left + wide
            for name, _, colour in reversed(lines):
                canvas.text(name, (right, top - 11), size=10, colour=colour, anchor="midright")
                right -= 6 * len(name) + 8
            for _, values, colour in lines:
                xs = left + wide * (1 + ago_h / 24)
                ys = top + 2 + (tall - 4) * (1 - np.clip((values - low) / (high - low), 0, 1))
                for pair in itertools.pairwise(zip(xs, ys, strict=True)):
                    if np.isfinite(pair).all():
                        canvas.line(pair, colour, width=1.5)
                if np.isfinite(ys[-1]):
                    canvas.circle((xs[-1], ys[-1]), 2.2, colour)


def _scenery(canvas: Canvas, env: "SmartHomeEnv") -> None:
    obs, comfort = env.obs, env.world.home.comfort
    light = min(float(obs[f.SUN_KW] / max(env.world.truth[1].max(), 1e-9)) * 4, 1.0)
    canvas.box(0, 0, _WIDTH, _GROUND, _blend(light, _NIGHT, _DAY))
    canvas.box(0, _GROUND, _WIDTH, 26, _GRASS)
    canvas.circle((640, 62), 22, (250, 205, 70) if light else (244, 244, 236))
    if not light:
        canvas.circle((651, 55), 19, _NIGHT)
    canvas.text(
        f"{env.now:%a %d %b  %H:%M}", (16, 22), size=15, style="Sans-Bold", anchor="midleft"
    )
    canvas.text(f"outdoors {obs[f.OUTDOOR_C]:.1f} °C", (16, 44), size=12, anchor="midleft")
    canvas.text(f"price {obs[f.PRICE]:.3f}", (16, 62), size=12, anchor="midleft")

    canvas.box(160, 124, 350, _GROUND - 124, INK)
    warmth = (obs[f.AIR_C] - comfort.low_c[AWAY]) / (comfort.high_c[AWAY] - comfort.low_c[AWAY])
    canvas.box(166, 130, 338, 80, _blend(warmth, _COOL, _MILD, _WARM))
    canvas.box(166, 214, 338, _GROUND - 216, WHITE)
    canvas.polygon([(140, 126), (215, 52), (455, 52), (530, 126)], (122, 78, 66))
    for column, row in itertools.product(range(5), range(2)) if env.world.truth[2].any() else ():
        canvas.box(226 + 45 * column, 61 + 29 * row, 42, 26, (36, 72, 128), radius=2)
    canvas.text(f"{obs[f.AIR_C]:.1f} °C", (335, 160), size=22, style="Sans-Bold")
    band = f"wanted {obs[f.LOW_C]:.0f} to {obs[f.HIGH_C]:.0f}"
    canvas.text(band, (335, 186), size=11, colour=MUTED)
    doing = env.state[s.DOING]
    for x in range(412, 412 + 22 * min(env.house.occupants.people, 4), 22) if doing != AWAY else ():
        colour = MUTED if doing == ASLEEP else BLUE
        canvas.circle((x, 172), 6, colour)
        canvas.box(x - 7, 180, 14, 29, colour, radius=6)
    if doing in (AWAY, ASLEEP):
        canvas.text("out" if doing == AWAY else "asleep", (445, 152), size=11, colour=MUTED)
    for side in (-1, 1):
        canvas.line([(62 + 18 * side, _GROUND), (62, 168)], MUTED, width=2.5)
    for y, reach in (186, 22), (206, 17), (262, 11), (290, 15):
        canvas.line([(62 - reach, y), (62 + reach, y)], MUTED, width=2.5)


def _flows(canvas: Canvas, env: "SmartHomeEnv", kw: dict[str, float], step: int) -> None:
    """Draw each wire as thick as its power, with beads that move along the flow."""
    net_kw = kw["import_kwh"] - kw["export_kwh"]
    wires: list[tuple[list[Point], float, Any]] = [
        ([(62, _BUS), _HUB], net_kw, BLUE if net_kw > 0 else ORANGE),
        ([_HUB, (228, _BUS), (228, 184)], kw["load_kwh"], SKY),
    ]
    if env.world.truth[2].any():
        wires.append(([(226, 104), (196, 104), _HUB], kw["pv_kwh"], ORANGE))
    if env.house.battery:
        wires.append(
            ([_HUB, (196, 276), (212, 276)], kw["charge_kwh"] - kw["discharge_kwh"], GREEN)
        )
    used = [(key, x) for name, key, _, x in _CONSUMERS if getattr(env.house, name)]
    for i, (key, x) in enumerate(used):
        onward = sum(kw[later] for later, _ in used[i:])
        wires.append(([(used[i - 1][1] if i else _HUB[0], _BUS), (x, _BUS)], onward, SKY))
        wires.append(([(x, _BUS), (x, 262)], kw[key], SKY))
    for path, power_kw, colour in sorted(wires, key=lambda wire: abs(wire[1]) > 0.02):
        if abs(power_kw) <= 0.02:
            canvas.line(path, _WIRE, width=1.5)
            continue
        width = min(2.5 + 1.8 * math.sqrt(abs(power_kw)), 9)
        canvas.line(path, colour, width=width)
        for tail, tip in itertools.pairwise(path if power_kw > 0 else path[::-1]):
            length = math.dist(tail, tip)
            for along in np.arange(4 * step % 16, length, 16):
                x, y = np.array(tail) + along / length * np.subtract(tip, tail)
                canvas.circle((x, y), width / 3.5, WHITE)
    canvas.circle(_HUB, 8, INK)
    canvas.circle(_HUB, 3.5, WHITE)
    word = "import" if net_kw >= 0 else "export"
    canvas.text(f"{word} {abs(net_kw):.1f} kW", (66, _GROUND + 13), size=11)
    if env.world.truth[2].any():
        canvas.text(f"PV {kw['pv_kwh']:.1f} kW", (335, 40), size=12)


def _gauge(canvas: Canvas, x: float, wide: float, share: float, colour: Any, radius: float) -> None:
    canvas.box(x - wide / 2 - 2, 248, wide + 4, 56, INK, radius=radius + 2)
    canvas.box(x - wide / 2, 250, wide, 52, TILE, radius=radius)
    if share > 0.02:
        canvas.box(x - wide / 2, 302 - 52 * share, wide, 52 * share, colour, radius=radius)


def _devices(canvas: Canvas, env: "SmartHomeEnv", kw: dict[str, float]) -> None:
    house, home, obs = env.house, env.world.home, env.obs
    canvas.circle((228, 172), 11, (250, 205, 70) if kw["load_kwh"] > 0.35 else _WIRE)
    canvas.text(f"home {kw['load_kwh']:.1f} kW", (242, 148), size=11, colour=MUTED)
    if house.battery:
        canvas.box(222, 243, 12, 6, INK)
        _gauge(canvas, 228, 30, obs[f.BATTERY_KWH] / home.battery.store.capacity_kwh, GREEN, 2)
        canvas.text("battery", (228, 310), size=9, colour=MUTED)
        flow_kw = kw["charge_kwh"] - kw["discharge_kwh"]
        canvas.text(f"{flow_kw:+.1f} kW", (228, _GROUND + 13), size=11)
    if house.tank:
        _gauge(canvas, 300, 32, obs[f.TANK_KWH] / home.tank.store.capacity_kwh, RED, 9)
    if house.appliance:
        canvas.box(354, 256, 44, 48, MUTED, radius=4)
        canvas.circle((376, 283), 14, WHITE)
        waiting = ORANGE if obs[f.APPLIANCE_WAIT_H] else TILE
        canvas.circle((376, 283), 11, SKY if kw["appliance_kwh"] else waiting)
    if house.heat_pump:
        heat_kw = kw["heat_kwh"]
        colour = RED if heat_kw > 0.02 else BLUE if heat_kw < -0.02 else MUTED
        canvas.box(426, 260, 60, 44, colour, radius=4)
        canvas.circle((450, 282), 16, WHITE)
        for blade in range(3):
            angle = 2.094 * blade + 0.7 * env.state[s.STEP] * (colour != MUTED)
            canvas.circle((450 + 8 * math.cos(angle), 282 + 8 * math.sin(angle)), 5.5, colour)
    if house.car and obs[f.PRESENT]:
        canvas.polygon([(576, 280), (594, 258), (646, 258), (668, 280)], PURPLE)
        canvas.polygon([(586, 278), (598, 263), (642, 263), (656, 278)], WHITE)
        canvas.box(552, 278, 134, 29, PURPLE, radius=9)
        canvas.text(f"{obs[f.CAR_KWH] / home.car.capacity_kwh:.0%}", (619, 292), colour=WHITE)
        for x in (580, 658):
            canvas.circle((x, 306), 12, INK)
            canvas.circle((x, 306), 5, TILE)
    for name, key, label, x in _CONSUMERS:
        if getattr(house, name):
            canvas.text(label * (name != "car"), (x, 310), size=9, colour=MUTED)
            is_out = name == "car" and not obs[f.PRESENT]
            canvas.text("car is out" if is_out else f"{kw[key]:.1f} kW", (x, _GROUND + 13), size=11)
