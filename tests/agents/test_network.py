import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlsuite.agents.approx import network as nn
from rlsuite.core.jit import jit

torch = pytest.importorskip("torch")
forward, forward_batch, backward_batch, adam_step = map(
    jit, (nn.forward, nn.forward_batch, nn.backward_batch, nn.adam_step)
)


def torch_outputs(weights, sizes, activation, inputs):
    values, start = torch.tensor(inputs), 0
    for layer, (height, width) in enumerate(zip(sizes, sizes[1:], strict=False)):  # noqa: RUF007
        block = weights[start : (start := start + (height + 1) * width)].reshape(-1, width)
        values = (getattr(torch, activation)(values) if layer else values) @ block[:-1] + block[-1]
    return values


@given(
    st.lists(st.sampled_from([1, 2, 5, 9, 16, 23, 40]), min_size=2, max_size=5),
    st.sampled_from([1, 3, 4, 9, 32]),
    st.sampled_from(nn.ACTIVATIONS),
)
def test_outputs_and_gradients_are_torchs(sizes, rows, activation):
    rng = np.random.default_rng(0)
    network = nn.new_network(sizes, rng, activation=activation, batch=32)
    inputs, slopes = (rng.normal(size=(rows, n)).astype("f") for n in (sizes[0], sizes[-1]))
    weights = torch.tensor(network.weights, requires_grad=True)
    expected = torch_outputs(weights, sizes, activation, inputs)
    expected.backward(torch.tensor(slopes))

    outputs, single, gradient = np.ones_like(slopes), np.ones(sizes[-1]), network.weights + 1
    forward_batch(network, inputs, outputs)
    forward(network, inputs[-1], single)
    backward_batch(network, inputs, slopes, gradient)

    np.testing.assert_allclose(outputs, expected.detach(), atol=1e-5)
    np.testing.assert_allclose(single, outputs[-1], atol=1e-5)
    np.testing.assert_allclose(gradient, weights.grad, atol=2e-5)


@pytest.mark.parametrize("max_norm", [0.5, np.inf])
def test_adam_and_clipping_are_torchs(max_norm):
    rng = np.random.default_rng(0)
    network = nn.new_network([4, 3], rng)
    adam, weights = nn.new_adam(network), torch.tensor(network.weights, requires_grad=True)
    theirs = torch.optim.Adam([weights], lr=0.01)
    for gradient in rng.normal(size=(30, 15)).astype("f") * np.arange(1, 31, dtype="f")[:, None]:
        assert adam_step(adam, network.weights, gradient, 0.01, max_norm)
        weights.grad = torch.tensor(gradient)
        torch.nn.utils.clip_grad_norm_([weights], max_norm)
        theirs.step()
    np.testing.assert_allclose(network.weights, weights.detach(), atol=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_gradient_that_is_not_finite_changes_nothing(bad):
    network = nn.new_network([2, 1])
    gradient = np.array([1, 1, bad], "f")
    assert not adam_step(nn.new_adam(network), network.weights, gradient, 0.01, 1.0)
    assert not network.weights.any()
