import pytest

from config.settings import load_settings
from detector.captures.scoring import detect
from detector.models import load_model
from detector.site.baseline import Baseline, Study
from detector.site.known import read_known
from detector.site.model import SiteModel, student
from detector.site.retraining import Stored, retrain
from detector.site.versions import Version
from tests.sensor.dialogues import write
from tests.sensor.replaying import records_of


class Pupil:
    """A site's model, taught and tried with packets."""

    def __init__(self, folder):
        self.folder, self.base, self.known = folder, load_model("modern"), read_known()
        self.lessons, self.baseline = (), None

    @property
    def version(self):
        return Version(1, lessons=self.lessons, baseline=self.baseline)

    def records(self, packets):
        return records_of(write(self.folder / "site.pcap", packets), export=False)

    def alerts(self, packets, **settings):
        settings = load_settings(overrides={f"detector.{name}": value for name, value in settings.items()})
        return detect(SiteModel.over(self.base, self.version), settings, [self.records(packets)])

    def kinds(self, packets):
        return sorted(incident.kind for incident in self.alerts(packets))

    def retrain(self, false=(), true=()):
        marked = [*((each, False) for each in false), *((each, True) for each in true)]
        stored = [Stored(number, *pair) for number, pair in enumerate(marked, 1)]
        self.lessons, comparison = retrain(self.base, load_settings(), self.version, stored, self.known)
        return comparison

    def study(self, packets):
        study = Study(Baseline())
        student(self.version).teach(study, self.records(packets))
        self.baseline = study.baseline()


@pytest.fixture
def pupil(tmp_path):
    return Pupil(tmp_path)
