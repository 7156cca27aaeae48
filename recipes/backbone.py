"""The default network before training: three thinned stages of an ImageNet ResNet-18, and a new neck for the grid."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from mien.training.conv.network import Layer

PRETRAINED = "timm/resnet18.a1_in1k"
NECK_CHANNELS = 64
# The channels that are kept inside each block of a stage. It more than halves the time to train and to read a face.
INNER_CHANNELS = {1: 16, 2: 48, 3: 128}


def pretrained_body() -> list[Layer]:
    weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    # The first convolution, for grey 2x2 blocks: its colours summed, and 6x6 of its 7x7 taps regrouped as 3x3.
    taps = weights["conv1.weight"].sum(dim=1, keepdim=True)[:, :, 1:, 1:]
    weights["conv1.weight"] = torch.pixel_unshuffle(taps, 2)
    layers: list[Layer] = []

    def add(conv: str, norm: str, source: int, **wiring) -> int:
        outputs, inputs, size, _ = weights[f"{conv}.weight"].shape
        layer = Layer((inputs, outputs, size), source, **wiring)
        for module, name in ((layer.conv, conv), (layer.norm, norm)):
            module.load_state_dict({key: weights[f"{name}.{key}"] for key in module.state_dict()})
        layers.append(layer)
        return len(layers)

    value, stage_outputs = add("conv1", "bn1", 0, zoom=0.5), []
    # Edge filters suit faces as they are, and on the largest grid they are slow to train.
    layers[0].requires_grad_(False)
    for stage, n_inner in INNER_CHANNELS.items():
        for number in (0, 1):
            block, stride, skip = f"layer{stage}.{number}", 2 if stage > 1 and number == 0 else 1, value
            _thin(weights, block, n_inner)
            if stride == 2:
                skip = add(f"{block}.downsample.0", f"{block}.downsample.1", value, stride=2, relu=False)
            value = add(f"{block}.conv1", f"{block}.bn1", value, stride=stride)
            value = add(f"{block}.conv2", f"{block}.bn2", value, skip=skip)
        stage_outputs.append(value)
    # Meaning from the coarse last stage, and place from the finer one before it.
    layers.append(Layer((256, NECK_CHANNELS, 3), value, relu=False, zoom=2))
    layers.append(Layer((128, NECK_CHANNELS, 1), stage_outputs[1], skip=len(layers)))
    layers.append(Layer((NECK_CHANNELS, NECK_CHANNELS, 3), len(layers)))
    return layers


def _thin(weights: dict[str, torch.Tensor], block: str, n_inner: int) -> None:
    """Keep the inner channels that add most to the block's output."""
    size = (weights[f"{block}.bn1.weight"].abs() + weights[f"{block}.bn1.bias"]).relu()
    gain = weights[f"{block}.bn2.weight"] / weights[f"{block}.bn2.running_var"].sqrt()
    outgoing = (weights[f"{block}.conv2.weight"] * gain[:, None, None, None]).square().sum(dim=(0, 2, 3)).sqrt()
    kept = (size * outgoing).topk(n_inner).indices
    for name in ("conv1.weight", "bn1.weight", "bn1.bias", "bn1.running_mean", "bn1.running_var"):
        weights[f"{block}.{name}"] = weights[f"{block}.{name}"][kept]
    weights[f"{block}.conv2.weight"] = weights[f"{block}.conv2.weight"][:, kept]
