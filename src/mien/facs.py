"""The names of expressions and action units."""

EXPRESSIONS = ("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear")

# The units that the bundled models are trained for, with their FACS names.
ACTION_UNITS = {
    "AU01": "inner brow raiser",
    "AU02": "outer brow raiser",
    "AU04": "brow lowerer",
    "AU05": "upper lid raiser",
    "AU06": "cheek raiser",
    "AU07": "lid tightener",
    "AU09": "nose wrinkler",
    "AU10": "upper lip raiser",
    "AU12": "lip corner puller",
    "AU14": "dimpler",
    "AU15": "lip corner depressor",
    "AU17": "chin raiser",
    "AU18": "lip pucker",
    "AU20": "lip stretcher",
    "AU23": "lip tightener",
    "AU24": "lip pressor",
    "AU25": "lips part",
    "AU26": "jaw drop",
    "AU28": "lips suck",
    "AU43": "eyes closed",
}

# The units of the lips, chin and jaw, which speech makes too.
LOWER_FACE_UNITS = frozenset(f"AU{number}" for number in range(10, 29))

# The subject's own, in the order of every axis of sides.
SIDES = ("right", "left")
