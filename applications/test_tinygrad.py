"""tinygrad trains a small network to the same losses as on its own CPU back end, which compiles with clang."""

import numpy as np
from numpy.testing import assert_allclose
from tinygrad import Context, Tensor, nn


def losses(device: str) -> list[float]:
    random = np.random.default_rng(1)

    def normal(scale: float, *shape: int) -> Tensor:
        return Tensor((scale * random.standard_normal(shape)).astype(np.float32), device=device)

    images, labels = normal(1, 32, 1, 14, 14), Tensor(random.integers(0, 10, 32, dtype=np.int32), device=device)
    filters, hidden, output = weights = [normal(0.3, 8, 1, 3, 3), normal(0.05, 288, 64), normal(0.1, 64, 10)]
    optimiser, history = nn.optim.Adam(weights, lr=0.003), []
    with Context(TRAINING=1):
        for _ in range(10):
            features = images.conv2d(filters).relu().max_pool2d().flatten(1)
            loss = ((features @ hidden).layernorm().gelu() @ output).sparse_categorical_crossentropy(labels)
            optimiser.zero_grad()
            loss.backward()
            history.append(float(loss.item()))
            optimiser.step()
    return history


def test_training() -> None:
    found = losses("CL")
    assert_allclose(found, losses("CPU"), rtol=1e-3)
    assert found[-1] < found[0] / 2
