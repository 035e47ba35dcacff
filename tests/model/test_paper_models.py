"""The paper's networks and their input."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from toy_scans import toy_scans

from echonlos import InputError, Scene
from echonlos.model import spectrogram
from echonlos.model.blocks import convolution, convolution_3d
from echonlos.model.devices import placed
from echonlos.model.encoder import Encoder
from echonlos.model.registry import TABLE_2, design_of
from echonlos.model.sizes import SIZES
from echonlos.simulator.emission import waveforms


def stacked(design, scans):
    features = [design.features(scan.echoes, scan.empty) for scan in scans]
    return {name: torch.tensor(np.array([f[name] for f in features])) for name in features[0]}


@pytest.mark.parametrize("name", TABLE_2)
def test_every_row_draws_from_every_channel_of_an_odd_rig(tiny_scene, name):
    scene = tiny_scene.replace(rig={"stops": 3, "microphone_count": 5}, camera={"pixels": 20})
    design = design_of(name, scene)
    torch.manual_seed(0)
    network = design.network()
    torch.nn.init.normal_(network.generator.head.weight)
    levels = stacked(design, toy_scans(scene, 1, per_group=3))["levels"].float().requires_grad_()
    output = network({"levels": levels + 0})
    assert output["depth"].shape == output["mask"].shape == (3, 20, 20)
    output["depth"].square().sum().backward()
    assert levels.grad.abs().sum((0, 2, 3)).all()


@pytest.mark.parametrize(
    ("grouping", "groups"),
    [("plain", [1, 1, 1, 1]), ("split", [8, 8, 8, 8]), ("hierarchical", [8, 4, 2, 1])],
)
def test_groupings_keep_scans_apart_and_merge_as_in_figure_8(grouping, groups):
    encoder = Encoder(grouping, "cnn", (8, 2, 16, 16), SIZES["small"]).eval()
    seen = []
    for level in encoder.levels:
        level.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0]) // 3))
    batch = torch.randn(3, 8, 2, 16, 16, generator=torch.Generator().manual_seed(0))
    together = encoder.encode(batch)
    assert seen == groups
    torch.testing.assert_close(together[1:2], encoder.encode(batch[1:2]))


def test_the_paper_size_has_the_paper_s_numbers():
    design = design_of("hierarchical", Scene(), "paper")
    with torch.device("meta"):
        network, critic = design.network(), design.critic()
    layers = [layer for layer in critic.modules() if isinstance(layer, torch.nn.Conv2d)]
    table_1 = [(filters, 4, 2, 1) for filters in (64, 128, 256, 512, 1024)] + [(1, 4, 2, 0)]
    assert [
        (c.out_channels, c.kernel_size[0], c.stride[0], c.padding[0]) for c in layers
    ] == table_1
    assert network.centre.shape[:2] == (512 // 2, (14_400 - 64) // 16 + 1)
    settings = design.optimiser([torch.nn.Parameter(torch.zeros(1))]).defaults
    assert (settings["lr"], settings["betas"], design.schedule(0.9)) == (1e-4, (0.5, 0.999), 1)


@pytest.mark.parametrize(("fft", "hop"), [(512, 16), (64, 32)])
def test_spectrograms_agree_with_scipy(fft, hop):
    waves = np.random.default_rng(0).normal(0, 0.01, (2, 640))
    _, _, power = signal.spectrogram(
        waves, 1, "hann", 64, 64 - hop, fft, detrend=False, return_onesided=False
    )
    expected = 2 * (10 * np.log10(power[:, 1 : fft // 2 + 1]) + 100)
    found = spectrogram.levels(torch.tensor(waves), fft, hop)
    np.testing.assert_allclose(found, expected.clip(0, 255), atol=0.1)


@given(st.integers(1, 12), st.integers(1, 5), st.sampled_from(["simultaneous", "sequential"]))
def test_groups_hold_each_channel_once_and_in_order(tiny_scene, stops, microphones, emission):
    rig = {"stops": stops, "microphone_count": microphones}
    scene = tiny_scene.replace(rig=rig, signal={"emission": emission})
    count = stops * microphones * scene.slots
    sound = np.repeat(np.arange(1, count + 1), scene.signal.samples).reshape(scene.scan_shape)
    groups = spectrogram.channels(scene, sound, 0.01)
    assert len(groups) in (1, 2, 4, 8)
    assert np.trim_zeros(groups[..., -1].ravel()).tolist() == list(range(1, count + 1))


@given(st.integers(100, 700), st.sampled_from([0, 0.002]))
def test_the_small_size_puts_an_echo_at_its_delay_at_every_frequency(tiny_scene, delay, latency):
    scene = tiny_scene.replace(signal={"latency": latency})
    (chirp,), echoes = waveforms(scene.signal), np.zeros(scene.scan_shape, np.float32)
    echoes[..., delay + round(latency * scene.signal.sample_rate) :][..., : len(chirp)] = chirp
    levels = design_of("hierarchical", scene, subtract=False).features(echoes, None)["levels"]
    middles = levels[0, 2:28, :, 0].argmax(axis=1) * SIZES["small"].hop + spectrogram.WINDOW / 2
    assert np.abs(middles - delay).max() <= SIZES["small"].hop


@pytest.mark.parametrize("gain", [1e-6, 3e4])
def test_features_do_not_depend_on_the_recording_s_units(tiny_scene, gain):
    design, scan = design_of("hierarchical", tiny_scene), next(toy_scans(tiny_scene, 1))
    plain = design.features(scan.echoes, scan.empty)["levels"].astype(int)
    scaled = design.features(gain * scan.echoes, gain * scan.empty)["levels"]
    assert plain.std() > 5 and np.abs(plain - scaled).mean() < 0.1


def test_an_unknown_model_is_refused_with_the_nearest_name(tiny_scene):
    with pytest.raises(InputError, match="Did you mean 'split-resnet'"):
        design_of("split_resnet", tiny_scene)


@pytest.mark.parametrize("shape", [(1, 1), (4, 1), (1, 2), (2, 1, 1), (2, 2, 14), (4, 4, 5)])
def test_a_thin_map_has_the_same_gradient_in_bfloat16(shape):
    torch.manual_seed(0)
    made = convolution(16, 32, 2) if len(shape) == 2 else convolution_3d(16, 32, (1, 2, 2))
    layer, maps = placed(made[0], torch.device("cpu")), torch.randn(4, 16, *shape)
    (exact,) = torch.autograd.grad(layer(maps).square().sum(), layer.weight)
    torch.full((100_000,), 1e20)  # Freed at once: what an unwritten gradient would hold.
    with torch.autocast("cpu", torch.bfloat16):
        drawn = layer(maps)
    (short,) = torch.autograd.grad(drawn.float().square().sum(), layer.weight)
    assert (short - exact).norm() < 0.02 * exact.norm()
