import numpy as np

from roomseer_edge.tasks.sounds.clip import score_clip
from roomseer_export.bundle import rebuild_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.sounds import models
from roomseer_trainer.tasks import TrainOptions, sounds
from roomseer_trainer.tasks.sounds import refinement
from support.media import smoke_alarm, write_wav, zipper


def test_cem_moves_only_means_and_its_class_joins_the_base(starter, tmp_path, monkeypatch):
    monkeypatch.setattr(sounds, "MIN_TAKES", 30)
    monkeypatch.setattr(refinement, "_TICKS_PER_CLASS", 100)
    for seed in range(3):
        write_wav(tmp_path / "zipper" / f"{seed}.wav", zipper(seed))
    plain, refined = (sounds.train(tmp_path, TrainOptions(starter, model)) for model in ("hmm", "cem"))
    ((_, before),), ((_, after),) = models(plain), models(refined)
    assert [name for name in before if not np.array_equal(before[name], after[name])] == ["means"]

    bundle = rebuild_bundle("2", starter, [refined])
    assert len(models(FittedTask.from_bundle(bundle, "sounds"))) == 12
    for samples, label in ((zipper(9), "zipper"), (smoke_alarm(), "alarm")):
        scores = score_clip(bundle, np.float32(samples))
        assert max(scores, key=scores.get) == label
