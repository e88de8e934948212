"""Makes a long PyTorch trace out of a short one, as tile.cc does."""

import gzip
import itertools
import json
import random
import re

NUMBERS = re.compile(
    r'"(ts|dur|correlation|External id|id)": ?(\d+(?:\.\d+)?)')


def split(text):
    """Returns what comes before the events, the events, and the rest."""
    start = text.index("[", text.index('"traceEvents"'))
    _, end = json.JSONDecoder().raw_decode(text, start)
    return text[:start + 1], text[start + 1:end - 1].rstrip(), text[end - 1:]


def tile_json(recording, least_bytes, path):
    """Keeps the recording's layout, since white space takes time to read."""
    with gzip.open(recording, "rt") as file:
        head, events, tail = split(file.read())
    # Each number, with the moment that a duration starts from.
    numbers = []
    start = 0
    for key, value in NUMBERS.findall(events):
        if key == "ts":
            start = float(value)
        numbers.append((key, start, float(value)))
    template = NUMBERS.sub(
        lambda found: found[0][:-len(found[2])] + "\0", events
    ).replace("%", "%%").replace("\0", "%s")
    moments = sorted({at + value if key == "dur" else at
                      for key, at, value in numbers if key in ("ts", "dur")})
    steps = [b - a for a, b in zip(moments, moments[1:])]
    ids = 1 + max(value for key, _, value in numbers if key == "correlation")

    stretch = random.Random(1).uniform
    now = moments[0]
    with open(path, "w") as out:
        out.write(head)
        for copy in range(least_bytes // len(events) + 1):
            times = dict(zip(moments, itertools.accumulate(
                (step * stretch(0.9, 1.1) for step in steps), initial=now)))
            now = times[moments[-1]]
            out.write("," * min(copy, 1) + template % tuple(
                f"{times[at]:.3f}" if key == "ts"
                else f"{times[at + value] - times[at]:.3f}" if key == "dur"
                else int(value and value + copy * ids)
                for key, at, value in numbers))
        out.write(tail)
