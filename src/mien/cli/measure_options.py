"""The options that say what is measured over time. `Rules.typed` reads their values."""

from typing import Annotated

import typer

Combine = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=AU06+AU12",
        help="Action units that count together; -AU06 for one that must be absent. Repeat for more.",
    ),
]
Score = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=FORMULA",
        help='A measure of your own, such as "brow=max(AU01_intensity, AU02_intensity)". '
        "pain and expressiveness need no formula. Repeat for more.",
    ),
]
Threshold = Annotated[
    list[str] | None,
    typer.Option(
        metavar="P|AU12=P",
        help="The probability from which an action unit is present; usually 0.5. "
        "AU12=0.7 sets one unit's, and pain=3 a score's. Repeat for more.",
    ),
]
GazeTarget = Annotated[
    str | None,
    typer.Option(
        metavar="YAW,PITCH|usual",
        help="Count looks in this direction, or where each person usually looks, and not at the camera.",
    ),
]
WithoutSpeech = Annotated[
    bool,
    typer.Option("--without-speech", help="Leave out what is read from the mouth while a person speaks."),
]
