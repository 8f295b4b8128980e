import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from rlsuite.core.codecs import Codec

SPACES = [
    spaces.Discrete(5),
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 7], start=[1, 0]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(4), spaces.Discrete(2, start=3)]),
    spaces.Box(-1, 1, (3,)),
    spaces.Box(0, 255, (2, 2), np.uint8),
    spaces.Box(np.array([-1.0, 5.0]), np.array([0.0, 9.0]), dtype=np.float64),
    spaces.Dict({"cell": spaces.Discrete(3), "speed": spaces.Box(0, 1, (2,))}),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_a_value_comes_back_from_its_flat_form(space):
    space.seed(0)
    codec = Codec(space, "action")
    buffer = codec.buffer()
    write, read = codec.writer(buffer), codec.reader(buffer)
    for _ in range(20):
        value = space.sample()
        write(value)
        assert codec.within(buffer).all()
        assert space.contains(read())
        assert data_equivalence(spaces.flatten(space, read()), spaces.flatten(space, value))


@pytest.mark.parametrize(
    ("space", "value"),
    [
        (SPACES[0], 5),
        (SPACES[0], 1.5),
        (SPACES[0], 2**70),
        (SPACES[0], [1, 2]),
        (SPACES[1], 2),
        (SPACES[2], [0, 0]),
        (SPACES[4], (1, 2)),
        (SPACES[4], (1,)),
        (SPACES[5], np.float32([0, 0, 1.01])),
        (SPACES[5], np.float32([0, np.nan, 0])),
        (SPACES[5], np.float32([0])),
        (SPACES[7], np.array([-0.5, 4.0])),
    ],
)
def test_a_value_outside_the_space_is_refused(space, value):
    codec = Codec(space, "action")
    with pytest.raises(ValueError, match=r"The action .* is not in"):
        codec.writer(codec.buffer())(value)
