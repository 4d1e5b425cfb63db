import numpy as np
import pytest
import tflite
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_edge.audio import yamnet
from roomseer_edge.audio.descriptors import WIDTH, DescriptorStream
from roomseer_edge.bundle.networks import YAMNET
from roomseer_export.networks.tensors import read_constant
from support.media import RATE, mixed, room_noise, smoke_alarm

HANN_TENSOR, MEL_TENSOR = 11, 22


def described(stream, samples, block=1600):
    starts = range(0, len(samples), block)
    return np.vstack([batch.vectors for at in starts for batch in stream.push(samples[at : at + block])])


@pytest.fixture
def graph(yamnet_starter):
    return yamnet_starter.graph(YAMNET)


def test_the_spectrogram_is_the_one_in_the_published_file(network_files):
    model = tflite.Model.GetRootAsModel((network_files / "yamnet.tflite").read_bytes())
    hann, mel = (read_constant(model, model.Subgraphs(0).Tensors(i)) for i in (HANN_TENSOR, MEL_TENSOR))
    window = room_noise(1, level=0.1)[: yamnet.WINDOW_SAMPLES]
    expected = np.abs(np.fft.rfft(sliding_window_view(window, 400)[::160] * hann, 512)) @ mel.T
    np.testing.assert_allclose(yamnet.mel_magnitudes(window), expected, rtol=1e-3)


def test_the_books_descriptors_come_first_and_neither_gain_nor_blocks_matter(graph):
    samples = mixed(room_noise(14), (11, smoke_alarm()))
    vectors = described(yamnet.YamnetStream(graph), samples)
    np.testing.assert_allclose(vectors[:, :WIDTH], described(DescriptorStream(), samples))
    at_once_and_faint = described(yamnet.YamnetStream(graph), samples / 30, block=len(samples))
    np.testing.assert_allclose(at_once_and_faint[:, WIDTH:], vectors[:, WIDTH:], atol=0.02)


def test_the_network_rests_in_steady_noise_and_wakes_for_one_faint_click(graph):
    runs = []
    stream = yamnet.YamnetStream(lambda **inputs: runs.append(1) or graph(**inputs))
    noise = np.random.default_rng(0).normal(0, 0.01, 30 * RATE).astype(np.float32)
    described(stream, noise)
    assert len(runs) == 7  # of 58 hops
    noise[RATE : RATE + 320] *= 10
    described(stream, noise[: 3 * RATE])
    assert 7 + 4 <= len(runs) <= 7 + 6


@pytest.mark.parametrize("click_s", [2.0, 2.1, 2.2, 2.3, 2.4, 2.45, 2.47])
def test_a_bang_leaves_no_trace_once_it_has_passed(graph, click_s):
    fan = room_noise(6, level=0.001)
    calm, after = (
        described(yamnet.YamnetStream(graph), samples)[-1, WIDTH:]
        for samples in (fan, mixed(fan, (click_s, np.full(40, 0.9))))
    )
    assert np.corrcoef(calm, after)[0, 1] > 0.9
