"""Keep classes that infer emotions out of workplaces and schools. They are known by their names."""

import re

from roomseer_deploy.site.folder import SITE_FILE, Site
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError

_EMOTION = re.compile(
    "anger|angry|mad|rage|furious|annoy(ed|ance)|irritat(ed|ion)|frustrat(ed|ion)|upset"
    "|disgust(ed)?|contempt(uous)?"
    "|fear(ful)?|afraid|scared|frightened|anxi(ous|ety)|nervous|worried|stress(ed)?"
    "|(un)?happ(y|iness)|joy(ful)?|excite(d|ment)|amuse(d|ment)|(dis)?satisf(ied|action)"
    "|sad(ness)?|depress(ed|ion)|disappoint(ed|ment)|bored(om)?|shame|ashamed|embarrass(ed|ment)"
    "|surprised?|confus(ed|ion)"
)
_TASKS_OF_THINGS = ("objects", "topics")
"""Their classes say nothing of a person's face, voice or bearing."""


def check_no_emotions(site: Site, bundle: Bundle) -> None:
    classes = {
        label
        for task, entry in bundle.manifest.tasks.items()
        for label in entry.labels
        if task not in _TASKS_OF_THINGS and any(map(_EMOTION.fullmatch, re.findall("[a-z]+", label)))
    }
    if classes and site.settings.workplace_or_school:
        raise InputError(
            bundle.origin,
            f"has classes that are emotions ({', '.join(sorted(classes))}), and the EU AI Act, Art. 5(1)(f), "
            "forbids inferring those at work and in education",
            f"If this site is neither, write workplace_or_school = false at the top of {SITE_FILE}. "
            "Rename a class that is no emotion",
        )
