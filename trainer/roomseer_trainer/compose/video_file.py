"""Write composed frames and sound as one MP4."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import ANALYSED_FPS, SAMPLE_RATE_HZ


def write_video(path: Path, images: Iterable[Array], samples: Array | None = None) -> None:
    """`images` are BGR, with even sides, at `ANALYSED_FPS`."""
    with av.open(f"file:{path}", "w", format="mp4") as container:
        video = container.add_stream(
            "h264", rate=int(ANALYSED_FPS), options={"preset": "veryfast", "crf": "20"}
        )
        audio = None if samples is None else container.add_stream("aac", rate=SAMPLE_RATE_HZ, layout="mono")
        for index, image in enumerate(images):
            if index == 0:
                video.codec_context.height, video.codec_context.width = image.shape[:2]
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(video.encode(None))
        if audio and samples is not None:
            block = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="fltp", layout="mono")
            block.sample_rate, block.pts = SAMPLE_RATE_HZ, 0
            container.mux([*audio.encode(block), *audio.encode(None)])
