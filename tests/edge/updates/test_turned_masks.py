"""What a pushed `rotation` does to privacy masks."""

import numpy as np
import pytest

from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.rotation import turned
from roomseer_edge.updates.privacy import protections, with_protections
from roomseer_edge.updates.sealing import PackedSettings
from roomseer_edge.vision.masks import Masks

MASKS = {"window": [0.11, 0.03, 0.37, 0.23]}
UPRIGHT = Config(privacy_masks=MASKS)


def hidden(config):
    """The pixels of the camera's own picture."""
    picture = turned(np.ones((90, 160), np.uint8), config.rotation)
    return turned(Masks.of(config).blanked_image(picture), -config.rotation) == 0


def pushed(config, over, lifted=()):
    return config.overridden(**with_protections(config, over, lifted))


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turn_is_the_loss_of_each_mask_which_stays_in_its_place_unless_lifted(rotation):
    wanted = UPRIGHT.overridden(rotation=rotation)
    assert not protections(UPRIGHT).keys() & protections(wanted).keys()
    assert hidden(pushed(wanted, UPRIGHT))[hidden(UPRIGHT)].all()
    assert pushed(wanted, UPRIGHT, lifted=protections(UPRIGHT)) == wanted

    rolled_back = pushed(UPRIGHT, pushed(wanted, UPRIGHT))
    assert hidden(rolled_back)[hidden(UPRIGHT) | hidden(wanted)].all()
    assert len(rolled_back.privacy_masks) == 2


def test_without_a_turn_a_released_device_knows_the_settings_and_the_masks():
    config = Config(rotation=0, privacy_masks=MASKS)
    assert PackedSettings.of(config).fields.keys() == {"privacy_masks"}
    assert protections(config) == {"824ae9a2": "privacy mask window"}
    assert PackedSettings.of(config.overridden(rotation=90)).fields["rotation"] == 90


@pytest.mark.parametrize("degrees", [45, -90, 360, True, "left", [90]])
def test_only_quarter_turns_are_settings(degrees):
    with pytest.raises(InputError, match="90, 180 or 270"):
        Config.checked({"rotation": degrees}, "file")
