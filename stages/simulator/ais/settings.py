"""What a simulated vessel sends, and how well it is received."""

from typing import Annotated, Literal

import msgspec

from ....pipeline.config import Finite, NonNegative, Section, Share

# Twenty characters of AIS's six-bit alphabet, less the @ that ends a text.
Name = Annotated[str, msgspec.Meta(pattern=r"^[ -?A-_]{0,20}$")]


class Transponder(Section, frozen=True):
    """`ship_type` is AIS's code. The antenna is `antenna_share` of the length aft of the bow."""

    mmsi: Annotated[int, msgspec.Meta(ge=1, le=999_999_999)]
    name: Name = ""
    ship_type: Annotated[int, msgspec.Meta(ge=0, le=99)] = 0
    station: Literal["class_a", "class_b", "aid"] = "class_a"
    antenna_share: Share = 0.8


class Reception(Section, frozen=True):
    """It starts `lead_s` before the radar. The biases are what the radar reads beyond AIS."""

    lost_share: Share = 0.1
    delay_s: tuple[NonNegative, NonNegative] = (0.2, 4.0)
    lead_s: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 400.0
    range_bias_m: Finite = 0.0
    bearing_bias_deg: Finite = 0.0
