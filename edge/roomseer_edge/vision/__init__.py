"""What every task that sees can use: masks, the lens, the background, people and boxes."""

from roomseer_edge.core.opencv import set_up_opencv

set_up_opencv()
