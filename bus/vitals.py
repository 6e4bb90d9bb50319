"""Turns a sensor's running counters into its health."""

from collections import deque

from bus.messages import Health

WINDOW_SECONDS = 10
DEAF_SECONDS = 5


class Vitals:
    """Times are seconds on any steady clock."""

    def __init__(self, sensor: str, run: str, now: float) -> None:
        self._sensor, self._run, self._started = sensor, run, now
        self._heard = self._last_packet = now
        self._counters: dict[str, int] = {}
        self._window: deque[tuple[float, dict[str, int]]] = deque()

    @property
    def drops_unreported(self) -> bool:
        return bool(self._window) and self._counters.get("dropped") != self._window[-1][1].get("dropped")

    def is_hearing(self, now: float) -> bool:
        return now - self._heard < DEAF_SECONDS

    def hear(self, sensor_counters: dict[str, int] | None, now: float) -> None:
        self._heard = now
        if sensor_counters is not None:
            change = sensor_counters.get("packets", 0) - self._counters.get("packets", 0)
            if change:
                self._last_packet = now
            if change < 0 or not self._counters:  # the sensor or the detector is new
                self._window = deque([(now, sensor_counters)])
            self._counters = sensor_counters

    def health(self, model: str, detector_counters: dict[str, int], now: float) -> Health:
        counters = self._counters | detector_counters
        self._window.append((now, counters))
        while self._window[0][0] < now - WINDOW_SECONDS:
            self._window.popleft()
        then, earlier = self._window[0]
        packets, dropped, records_shed, alerts_shed = (
            counters.get(name, 0) - earlier.get(name, 0)
            for name in ("packets", "dropped", "records_shed", "alerts_shed")
        )
        return Health(
            sensor=self._sensor,
            run=self._run,
            model=model,
            uptime=round(now - self._started, 1),
            capturing=self.is_hearing(now),
            packets_per_second=round(packets / max(now - then, 1), 1),
            loss=dropped / max(packets + dropped, 1),
            shedding=records_shed + alerts_shed > 0,
            quiet_seconds=round(now - self._last_packet, 1),
            counters=counters,
        )
