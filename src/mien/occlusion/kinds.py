"""The names of the covers. This module is imported to print `--help`."""

PAPER_OCCLUSIONS = ("eyes", "mouth", "R8", "R16", "R24")
# Each with the word that its cut-outs have in their path.
CUT_OUT_OCCLUSIONS = {"mask": "mask", "hand": "hand", "hand-eye": "hand"}
OCCLUSIONS = (*PAPER_OCCLUSIONS, *CUT_OUT_OCCLUSIONS)
