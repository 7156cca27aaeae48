"""The keys of a record: the JSON file beside an output that says how it was made. docs/formats.md explains them.

Records of earlier releases lack some keys, and each kind of output has only those that apply to it.
"""

from __future__ import annotations

from typing import Any, TypedDict


class Rest(TypedDict):
    """One person's face at rest."""

    face: int
    intensity: dict[str, float]  # of each action unit that was seen at rest
    shift: dict[str, float]  # the log-odds that were taken off each score; empty unless the rest was automatic


class Entry(TypedDict, total=False):
    """One input of an output."""

    source: str  # as in the table
    path: str  # absolute
    bytes: int
    modified: int  # nanoseconds
    fingerprint: str | None  # a digest of the file's two ends
    width: int | None
    height: int | None
    frames: int
    frames_with_a_face: int
    duration: float | None  # the time of the last frame; None for a photo
    problem: str | None
    warning: str | None
    rest: list[Rest]
    table: str  # in place of all but `problem`, where the input is itself a results table


class Record(TypedDict, total=False):
    mien: str  # the version
    opencv: str
    processors: list[str]
    model: str  # its name or path
    models: dict[str, str]  # the SHA-256 of the default model's file and of the chosen one's
    settings: dict[str, Any]  # every option that affects the values
    methods: str
    schema: list[dict[str, Any]]
    inputs: list[Entry]
    interrupted: bool
    path_from_here: str  # from the output's folder to its one input
    analyses: list[dict[str, Any]]  # how the results tables that were read had been made
    input_problems: list[str]  # of the videos in those tables
    study: dict[str, Any]  # the study table, and who was who by it
    session_problems: list[str]
    sentence: str  # a comparison's result, for a paper
    kind: str  # of output
    output_bytes: int
    output_sha256: str
    written: dict[str, str]  # release 0.1.0 listed a run's ELAN files here, with their digests
