"""The table of borrowed networks. To add one, add a row to `NETWORKS`: every other list derives from it."""

from collections.abc import Collection
from dataclasses import dataclass

CONVERSION_REVISION = 4
"""Part of the name of a cached starter. Count up whenever the same row comes to give another graph."""


@dataclass(frozen=True)
class Address:
    """A file that its publisher serves over HTTP."""

    location: str

    @property
    def file_name(self) -> str:
        return self.location.partition("?")[0].rpartition("/")[2]


@dataclass(frozen=True)
class Wheel:
    """A file inside a wheel, which comes through the user's own package index and is never installed."""

    project: str
    version: str
    file_name: str

    @property
    def location(self) -> str:
        return f"{self.project}=={self.version}"


@dataclass(frozen=True)
class TflitePicture:
    """The conversion of a TFLite network over pictures. It takes `image`: (1, height, width, 3) uint8 RGB."""

    pixel_range: tuple[float, float]
    """The values that the network knows as black and white."""
    any_size: bool = False
    """Lets a fully convolutional network take other sizes than the one it was trained on."""


@dataclass(frozen=True)
class TfliteFeatures:
    """The conversion of some layers of a TFLite network, such as those behind its spectrogram.

    It takes `features`: a float32 batch of what the first of these operators reads.
    """

    operators: range
    outputs: tuple[int, ...]
    """The numbers of the tensors to return."""


@dataclass(frozen=True)
class Onnx:
    """The conversion of an ONNX network of one input, which keeps its names and its weights."""

    free_axes: tuple[int, ...] = ()
    """The input's axes that are to take any size."""
    self_test_shape: tuple[int, ...] = ()
    """By default the input's shape in the file, with 1 where that is open."""


@dataclass(frozen=True)
class Gpu:
    """What a GPU must know of a network that is worth one."""

    tensorrt_shapes: tuple[str, ...] = ()
    """The smallest, usual and largest input. Without them, TensorRT stops for minutes at each new size."""


@dataclass(frozen=True)
class Network:
    """A pretrained network of somebody else's: where a workstation gets it, and how it becomes a graph."""

    name: str
    source: Address | Wheel
    sha256: str
    """Of the network's file as it was published, not of the wheel around it."""
    licence: str
    conversion: TflitePicture | TfliteFeatures | Onnx
    gpu: Gpu | None = None
    """None keeps it on the CPU."""
    needed_for: str = ""
    """What a user goes without when it is missing."""

    @property
    def graph_name(self) -> str:
        return f"networks/{self.name}"

    @property
    def family(self) -> str:
        """Networks from one wheel share a name in the starter's version."""
        return self.source.project if isinstance(self.source, Wheel) else self.name

    def __str__(self) -> str:
        return f"{self.name} ({self.needed_for})" if self.needed_for else self.name


YAMNET_SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
YOLOX_SHA256 = "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d"

NETWORKS: tuple[Network, ...] = (
    Network(
        "blazeface",
        Wheel("mediapipe", "0.10.21", "face_detection_full_range_sparse.tflite"),
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
        "Apache-2.0",
        TflitePicture(pixel_range=(-1.0, 1.0), any_size=True),
        Gpu(tensorrt_shapes=("image:1x96x96x3", "image:1x128x128x3", "image:1x256x256x3")),
        needed_for="turned heads",
    ),
    Network(
        "face_mesh",
        Wheel("mediapipe", "0.10.21", "face_landmark.tflite"),
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
        "Apache-2.0",
        TflitePicture(pixel_range=(0.0, 1.0)),
        Gpu(),
        needed_for="expressions",
    ),
    Network(
        "yamnet",
        Address(
            "https://storage.googleapis.com/mediapipe-assets/"
            "yamnet_audio_classifier_with_metadata.tflite?generation=1661875980774466"
        ),
        YAMNET_SHA256,
        "Apache-2.0",
        # From the spectrogram to the embedding, which comes last, after two inner layers.
        TfliteFeatures(operators=range(16, 44), outputs=(65, 83, 115)),
        needed_for="fewer missed and false alerts",
    ),
    Network(
        "yolox",
        Address("https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx"),
        YOLOX_SHA256,
        "Apache-2.0",
        Onnx(free_axes=(2, 3), self_test_shape=(1, 3, 64, 64)),
        Gpu(tensorrt_shapes=("images:1x3x32x32", "images:1x3x256x416", "images:1x3x416x416")),
        needed_for="people who keep still",
    ),
    Network(
        "yunet",
        Address(
            "https://github.com/ShiqiYu/libfacedetection.train/raw/"
            "02246e79b1e976c83d1e135a85e0628120c93769/onnx/yunet_n_dynamic.onnx"
        ),
        "104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12",
        "Apache-2.0",
        Onnx(self_test_shape=(1, 3, 64, 64)),
        needed_for="less work in a busy room",
    ),
)

BLAZEFACE = "networks/blazeface"
FACE_MESH = "networks/face_mesh"
YAMNET = "networks/yamnet"
YOLOX = "networks/yolox"
YUNET = "networks/yunet"

GPU_GRAPHS = {network.graph_name: network.gpu for network in NETWORKS if network.gpu}
"""The graphs that are worth a GPU. The rest are tables and small steps, which a copy would only slow."""


def version_suffix(held: Collection[Network]) -> str:
    """Says which networks a starter holds, as in `+mediapipe`. Part of a family goes by its members."""
    incomplete = {network.family for network in NETWORKS if network not in held}
    names = (network.name if network.family in incomplete else network.family for network in held)
    return "".join(f"+{name}" for name in dict.fromkeys(names))
