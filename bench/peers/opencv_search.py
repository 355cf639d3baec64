"""Searches with OpenCV on one thread.

`load SCREEN TARGET` reads two pictures and answers `[x, y, score]`.
`time` answers the seconds of one search.
"""

# mypy: disable-error-code="import-not-found,import-untyped"

import json
import time
from typing import Any

import cv2
from harness import serve

pictures: dict[str, Any] = {}


def answer(request: str) -> object:
    if request == "time":
        start = time.perf_counter()
        search()
        return time.perf_counter() - start
    _, screen, target = request.split()
    pictures["screen"] = cv2.imread(screen)
    pictures["target"] = cv2.cvtColor(cv2.imread(target), cv2.COLOR_BGR2GRAY)
    return json.dumps(search())


def search() -> tuple[int, int, float]:
    """Like rigline, it starts from a screen in colour and a target that is ready."""
    screen = cv2.cvtColor(pictures["screen"], cv2.COLOR_BGR2GRAY)
    scores = cv2.matchTemplate(screen, pictures["target"], cv2.TM_CCOEFF_NORMED)
    _, score, _, (x, y) = cv2.minMaxLoc(scores)
    return x, y, score


cv2.setNumThreads(1)
serve(answer)
