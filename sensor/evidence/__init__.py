"""The packets that incidents keep: sampled by the sensor, and picked out beside the detector."""
