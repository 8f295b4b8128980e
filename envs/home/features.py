"""The positions in an observation, and their names. All values are in physical units."""

from rlsuite.envs.home.calendar import AHEAD

HOUR, WEEKDAY, HOURS_LEFT = range(3)
AIR_C, MASS_C, OUTDOOR_C, SUN_KW, PV_KW, LOAD_KW, WATER_KW = range(3, 10)
PRICE, EXPORT_PRICE, PRESENT, LOW_C, HIGH_C = range(10, 15)
BATTERY_KWH, TANK_KWH, CAR_KWH, APPLIANCE_WAIT_H, APPLIANCE_RUN_H = range(15, 20)
DEPARTURE_H, AWAKE_SOON, PRICE_LOW, PRICE_HIGH, PRICE_SOON = range(20, 25)
PV_AHEAD_KWH, OUTDOOR_AHEAD_C = 25, 26
#: Where each hourly forecast starts. It begins with the next hour.
OUTDOORS, SUNS, PVS, PRICES, SIZE = range(27, 28 + 4 * AHEAD, AHEAD)

NAMES = (
    *("hour", "weekday", "hours_left"),
    *("air_c", "mass_c", "outdoor_c", "sun_kw", "pv_kw", "load_kw", "water_kw"),
    *("price", "export_price", "present", "low_c", "high_c"),
    *("battery_kwh", "tank_kwh", "car_kwh", "appliance_wait_h", "appliance_run_h"),
    *("departure_h", "awake_soon", "price_low", "price_high", "price_soon"),
    *("pv_ahead_kwh", "outdoor_ahead_c"),
    *(
        f"{name}_in_{lead}h"
        for name in ("outdoor_c", "sun_kw", "pv_kw", "price")
        for lead in range(1, AHEAD + 1)
    ),
)
