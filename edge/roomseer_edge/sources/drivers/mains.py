"""How fast the room's lights flicker, which a Pi's camera must be told."""

from roomseer_edge.core.places import country_of, system_zone_name

_AT_60_HZ = (
    "AG AI AS AW BM BR BS BZ CA CO CR CU DO EC FM GT GU GY HN HT KN KR KY LR MH MP MS MX NI PA PE PF PH PR "
    "PW SA SR SV SX TC TT TW US VE VG VI"
)
_AT_BOTH = "JP"


def flicker_period_us() -> int | None:
    """Half a cycle of the mains, by the system's time zone. None where that does not tell."""
    country = country_of(system_zone_name())
    if country in (None, _AT_BOTH):
        return None
    return round(1e6 / 2 / (60 if country in _AT_60_HZ.split() else 50))
