"""Settings of the detector."""

from datetime import datetime
from ipaddress import ip_network
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from config.sensor import Seconds, TableSize

DEFAULT_MODEL = "modern"


class Suppression(Struct, frozen=True, forbid_unknown_fields=True):
    """Traffic that must not alert. A rule matches when all that it names does."""

    reason: Annotated[str, Meta(description="Why; it also labels the rule's count of hits.")] = ""
    src: Annotated[str | None, Meta(description="The source address or network.")] = None
    dest: Annotated[str | None, Meta(description="The target address or network.")] = None
    port: Annotated[Annotated[int, Meta(ge=0, le=65535)] | None, Meta(description="The target port.")] = None
    attack_class: Annotated[
        Literal["probe", "dos", "u2r", "r2l", "anomaly"] | None, Meta(description="The class of alert.")
    ] = field(default=None, name="class")
    expires: Annotated[datetime | None, Meta(description="When the rule ends; UTC unless it says.")] = None

    def __post_init__(self) -> None:
        networks = [ip_network(text, strict=False) for text in (self.src, self.dest) if text is not None]
        if not networks and self.port is None and self.attack_class is None:
            raise ValueError("a suppression rule must name a src, dest, port or class")


class DetectorSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How connection records become incidents."""

    model: Annotated[str, Meta(description="A model file, or a bundled model: modern or nsl-kdd.")] = "modern"
    site: Annotated[str, Meta(description="What modern has learned here; site.json in the state folder if empty.")] = ""
    base_rate: Annotated[
        float, Meta(ge=1e-12, le=1, description="The odds of an attack before any evidence, relative to training.")
    ] = 0.002
    anomaly_budget: Annotated[int, Meta(ge=0, description="Anomaly alerts that may open in a day.")] = 10
    trust_tunnels: Annotated[
        bool, Meta(description="Let a handshake inside a tunnel prove its source. Only if outsiders cannot send one.")
    ] = False
    update_interval: Annotated[Seconds, Meta(description="Seconds between updates of an open incident.")] = 60
    max_suspects: Annotated[TableSize, Meta(description="Hosts for which evidence is kept at once.")] = 1 << 16
    max_incidents: Annotated[TableSize, Meta(description="Incidents of a class open at once; more are merged.")] = 1000
    suppress: Annotated[tuple[Suppression, ...], Meta(description="Traffic that must not alert.")] = ()
