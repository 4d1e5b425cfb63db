"""The conversions for sound and for ONNX, on real networks, with outputs that the table need not ask for."""

import zipfile

import cv2
import numpy as np
import pytest

from roomseer_edge.audio.yamnet import mel_magnitudes, network_input
from roomseer_edge.bundle.networks import Address, Network, Onnx, TfliteFeatures
from roomseer_edge.sources.pictures import read_picture
from roomseer_export.bundle import build_bundle
from roomseer_export.networks.convert import converted_networks
from support.needs import need

YAMNET = TfliteFeatures(operators=range(16, 47), outputs=(115, 120))
YOLOX = Onnx(free_axes=(2, 3), self_test_shape=(1, 3, 64, 64))


def converted(path, conversion):
    need(path.is_file(), f"{path} is absent")
    row = Network("tried", Address(path.name), "", "", conversion)
    return build_bundle("", [], converted_networks({row: path.read_bytes()}))


def test_yamnet_keeps_its_8_bits_and_names_a_batch_of_sounds(network_files):
    path = network_files / "yamnet.tflite"
    bundle = converted(path, YAMNET)
    assert len(bundle.members["networks/tried.onnx"]) < path.stat().st_size
    sounds = np.stack([np.zeros(15600), 0.5 * np.sin(2 * np.pi * 440 * np.arange(15600) / 16000)])
    features = np.vstack([network_input(mel_magnitudes(sound)) for sound in sounds])
    embeddings, scores = bundle.graph("networks/tried")(features=features)
    labels = zipfile.Path(path, "yamnet_label_list.txt").read_text().splitlines()
    assert [labels[index] for index in scores.argmax(axis=1)] == ["Silence", "Sine wave"]
    assert embeddings.shape == (2, 1, 1, 1024)


@pytest.mark.parametrize(("width", "height"), [(256, 256), (416, 288)])
def test_yolox_finds_a_person_at_other_sizes_than_its_own(network_files, data, width, height):
    graph = converted(network_files / "yolox_nano.onnx", YOLOX).graph("networks/tried")
    portrait = read_picture(data / "london-neutral-smiling/images/001_smiling.jpg")
    image = np.full((height, width, 3), 114, np.float32)
    image[:, :height] = cv2.resize(portrait, (height, height), interpolation=cv2.INTER_AREA)
    ((cells,),) = graph(images=image.transpose(2, 0, 1)[None])
    assert len(cells) == sum(width * height // stride**2 for stride in (8, 16, 32))
    assert (cells[:, 4] * cells[:, 5]).max() > 0.7
