"""A name for some values, by which to tell later whether they are the same."""

import hashlib
import json


def digest(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
