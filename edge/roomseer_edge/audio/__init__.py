"""What every task that hears can use: features of sound, its direction, and batching."""

from roomseer_edge.core.opencv import set_up_opencv

set_up_opencv()
