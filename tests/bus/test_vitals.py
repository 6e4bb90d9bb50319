from bus.vitals import Vitals
from storage.health import SensorStatus


def problems_after(counters_at, seconds):
    vitals = Vitals("edge-1", "run", 0)
    for now in range(seconds + 1):
        if counters := counters_at(now):
            vitals.hear(counters, now)
        health = vitals.health("modern", {}, now)
    return health, " ".join(SensorStatus(health, age=0).problems())


def test_loss_is_of_the_last_seconds():
    def counters(now):
        return {"packets": 900 * now, "dropped": 100 * min(now, 20)}

    health, problems = problems_after(counters, 20)
    assert (health.loss, health.packets_per_second) == (0.1, 900)
    assert "10.0%" in problems
    assert problems_after(counters, 31)[1] == ""


def test_a_restarted_sensor_gives_no_negative_rates():
    health, _ = problems_after(lambda now: {"packets": 100 * (now % 20)}, 24)
    assert health.packets_per_second == 100


def test_a_silent_span_a_dead_sensor_and_shedding_are_told_apart():
    assert "span is silent" in problems_after(lambda now: {"packets": 5}, 70)[1]
    assert "hears nothing" in problems_after(lambda now: {"packets": now} if now < 5 else None, 20)[1]
    assert "shed" in problems_after(lambda now: {"packets": now, "records_shed": now}, 5)[1]
