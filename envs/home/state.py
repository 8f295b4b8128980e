"""The positions in the state, the action and `info`."""

STEP, EPISODE, SEED, AIR, MASS, BATTERY, TANK, CAR = range(8)
#: At how many more steps a waiting load could start, and how many steps a running one has left.
CHOICES, RUNNING = 8, 9
#: The hour of the calendar, the step within it, and what the occupants do in it.
HOUR, PART, DOING, LOAD, WATER = range(10, 15)
STATE_SIZE = 15

ACTIONS = ("heat_pump", "tank", "battery", "car", "appliance")

INFO_KEYS = (
    "cost",
    "discomfort_kh",
    "cold_water_kwh",
    "car_short_kwh",
    "import_cost",
    "settlement",
    "import_kwh",
    "export_kwh",
    "pv_kwh",
    "load_kwh",
    "heat_pump_kwh",
    "water_heater_kwh",
    "car_charger_kwh",
    "appliance_kwh",
    "charge_kwh",
    "discharge_kwh",
    "heat_kwh",
)
