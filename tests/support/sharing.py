"""What takes seconds to make is made by one worker, for all."""

import fcntl
import os
import pickle
from functools import cache, wraps
from pathlib import Path

FOLDER_VARIABLE = "ROOMSEER_TESTS_SHARED"


def once_per_run(make):
    @cache
    @wraps(make)
    def made():
        with Path(os.environ[FOLDER_VARIABLE], f"{make.__name__}.pickle").open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            if not (content := file.read()):
                file.write(content := pickle.dumps(make()))
        return pickle.loads(content)

    return made
