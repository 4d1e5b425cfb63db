"""The starter's `sounds`."""

from pathlib import Path

from roomseer_edge.audio.extractors import best_features
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.sounds import assemble
from roomseer_trainer.starter.sound_library import load_library
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.sounds.bank import convincing, fit_bank, fit_embedding
from roomseer_trainer.tasks.sounds.takes import record_takes

TAKES = {
    "alarm": 2000,
    "ambient": 900,
    "applause": 400,
    "door_slam": 1600,
    "glass_break": 3000,
    "knock": 1300,
    "music": 700,
    "other": 9000,
    "phone_ring": 1500,
    "speech": 3200,
    "typing": 800,
}

CARD = """
Gaussian-mixture HMMs on a learned embedding of the last second of sound. Where the bundle holds YAMNet
(Google, Apache-2.0, trained on AudioSet), the embedding reads that too. Each clip was played through real and
generated rooms, noise, talk and codecs. Most of `alarm`, `phone_ring` and `knock` is generated sound, since
open recordings of them are few, and part of `glass_break`, `door_slam`, `knock`, `typing` and `other` is cut
and reshaped from real clips.

| Trained on | By | Licence |
|---|---|---|
| Noise of Life | Amine Sehili and colleagues | mostly CC0; the licence of single clips cannot be established |
| ESC-50, clips whose recording is CC0 or CC BY | Karol J. Piczak, from the Freesound authors that its licence file lists | the collection as a whole is CC BY-NC 3.0 |
| Four smoke alarms | MoonlightShadow (Freesound) and BigSoundBank, as chosen by Arm | CC0; BigSoundBank's are called royalty-free, but its full terms were not read |
| Breaking glass, from the CC-Sounds pack | nuncaconoci, InspectorJ, chewiesmissus, pfranzen, logant547 and cmusounddesign (Freesound) | CC0 or CC BY; the pack is CC BY-SA 4.0 |
| Kitchen20, the clips that seem to be its authors' own | Marc Moreaux and colleagues | Apache-2.0 |
| A restaurant; washing up | stephan (SoundBible); Google's Speech Commands | public domain; CC BY 4.0 |
| ProtoSound's field recordings | the Makeability Lab, University of Washington | MIT |
| LibriSpeech | Vassil Panayotov and colleagues | CC BY 4.0 |
| AMI meeting excerpts | the AMI consortium, cut by the pyannote authors | cited as CC BY 4.0; no licence came with the excerpts |
| Music | Paul Shuler, Manolo Camp, Karissa Hobbs, Kevin MacLeod, Mihai Sorohan, US Army Strings | CC BY-SA 3.0, CC BY 3.0, public domain |
| Ring tones, none under the GPL | Canonical, Mauricio Duarte, Sam Hulick, TMetso, Tim/corsica_s | CC BY-SA 3.0, CC BY 4.0, CC0 |
| Room tone | JarbasAi | public domain |
| Surrey room responses | Institute of Sound Recording, University of Surrey | MIT |

Whether share-alike terms reach a model trained on a work is unsettled.
"""  # noqa: E501


def fit(data: Path, options: TrainOptions) -> FittedTask:
    library, features = load_library(data), best_features(options.base)
    takes = record_takes(library.fitting, TAKES, library.rooms, features, options)
    embedding = fit_embedding(takes, options.seed)
    models = fit_bank(convincing(takes, embedding), embedding, options.seed)
    return assemble(features, embedding.tables, models, CARD)
