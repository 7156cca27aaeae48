"""Fitting one layer of denoising autoencoders with tied weights, by Adam on small batches."""

import numpy as np
from scipy.special import expit

from mien.arrays import Array
from mien.papers.features.kernel import kernel
from mien.papers.models.autoencoder import TiedLayer
from mien.training.options import AutoencoderOptions

_MOMENTUM, _MEMORY = 0.9, 0.99


class LayerFit:
    """Inputs and codes are centred while learning, which is many times quicker. `layer` folds that into the biases."""

    def __init__(self, sample: Array, start: int | TiedLayer, options: AutoencoderOptions, rng: np.random.Generator):
        """Begin near an (n, n_autoencoders, n_visible) sample, with that many new units or from a trained layer."""
        self._options, self._rng, self._n_steps = options, rng, 0
        self._centre = sample.mean(axis=0)[:, None]
        n_autoencoders, _, n_visible = self._centre.shape
        if isinstance(start, TiedLayer):
            weights = start.weights * start.scales[..., None]
            hidden_bias = start.hidden_bias[:, None] + self._centre @ weights.mT
            visible_bias = start.visible_bias[:, None] + weights.sum(axis=1, keepdims=True) / 2
        else:
            weights = rng.standard_normal((n_autoencoders, start, n_visible), np.float32) / n_visible**0.5
            hidden_bias, visible_bias = np.zeros((n_autoencoders, 1, start), np.float32), self._centre.copy()
        self.parameters = weights, hidden_bias, visible_bias
        self._moments = [np.zeros((2, parameter.size), np.float32) for parameter in self.parameters]

    def gradients(self, clean: Array, kept: Array) -> tuple[Array, Array, Array]:
        """Return the gradients of half the mean squared error.

        Both arguments are (n_autoencoders, n, n_visible). The noisy input is `clean` times `kept`.
        """
        weights, hidden_bias, visible_bias = self.parameters
        noisy = (clean - self._centre) * kept
        codes = expit(noisy @ weights.mT + hidden_bias) - 0.5
        errors = (codes @ weights + visible_bias - clean) / clean.shape[1]
        blame = errors @ weights.mT * (0.25 - codes**2)
        tied = np.concatenate([codes, blame], axis=1).mT @ np.concatenate([errors, noisy], axis=1)
        return tied, blame.sum(axis=1, keepdims=True), errors.sum(axis=1, keepdims=True)

    def step(self, batch: Array, pace: float) -> None:
        """Learn from an (n, n_autoencoders, n_visible) batch, at `pace` times the learning rate."""
        clean, keep = np.ascontiguousarray(batch.swapaxes(0, 1)), 1 - self._options.masking_noise
        kept = (self._rng.random(clean.shape, np.float32) < keep) / np.float32(keep)
        self._n_steps += 1
        rate = pace * self._options.learning_rate * (1 - _MEMORY**self._n_steps) ** 0.5 / (1 - _MOMENTUM**self._n_steps)
        decays = self._options.weight_decay, 0, 0
        for parameter, gradient, moments, decay in zip(
            self.parameters, self.gradients(clean, kept), self._moments, decays, strict=True
        ):
            _adam(parameter.reshape(-1), gradient.reshape(-1), moments, np.float32(rate), np.float32(decay))

    def layer(self) -> TiedLayer:
        weights, hidden_bias, visible_bias = self.parameters
        coarse = TiedLayer.rounded(weights, hidden_bias[:, 0], visible_bias[:, 0])
        # The centres go through the rounded weights, so that rounding shifts nothing.
        weights = coarse.weights * coarse.scales[..., None]
        hidden_bias = (hidden_bias - self._centre @ weights.mT)[:, 0]
        return TiedLayer(coarse.weights, coarse.scales, hidden_bias, visible_bias[:, 0] - weights.sum(axis=1) / 2)


@kernel
def _adam(parameter: Array, gradient: Array, moments: Array, rate: np.float32, decay: np.float32) -> None:
    mean, square = moments[0], moments[1]
    for i in range(len(parameter)):
        slope = gradient[i] + decay * parameter[i]
        mean[i] += np.float32(1 - _MOMENTUM) * (slope - mean[i])
        # The constant keeps an idle weight's moment from becoming subnormal, which is slow.
        square[i] += np.float32(1 - _MEMORY) * (slope * slope + np.float32(1e-12) - square[i])
        parameter[i] -= rate * mean[i] / np.sqrt(square[i])
