"""The services by name."""

from airmeld.services.airnow import AirNow
from airmeld.services.epa import AirData, Aqs
from airmeld.services.openaq import OpenAq
from airmeld.services.purpleair import PurpleAir
from airmeld.services.service import Service
from airmeld.services.toar import Toar

SERVICES: dict[str, type[Service]] = {
    kind.api.name: kind for kind in (PurpleAir, Aqs, AirData, AirNow, OpenAq, Toar)
}
