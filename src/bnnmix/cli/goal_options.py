"""What suggest and optimize share: the goals, and where to look for them."""

from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli.decision_options import assignments, number

if TYPE_CHECKING:
    from bnnmix.decide.search.goals import Aim


def repeated(flag: str, metavar: str, text: str) -> "typer.models.OptionInfo":
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.")


Texts = list[str] | None
Maximize = Annotated[Texts, repeated("--maximize", "GOAL", "A column or a formula to raise.")]
Minimize = Annotated[Texts, repeated("--minimize", "GOAL", "A column or a formula to lower.")]
Hit = Annotated[Texts, repeated("--hit", "COLUMN=VALUE", "A number or class to get.")]
Ranges = Annotated[Texts, repeated("--range", "COLUMN=RANGE", "As 20:90, 20:90:5, DMF,THF or 2.")]
Where = Annotated[Texts, repeated("--where", "TEXT", "As 'a + b <= 1'.")]
Relations = Annotated[
    bool, typer.Option(help="Keep a tight linear relation that every training row obeys, or not.")
]


def number_or_text(text: str) -> float | str:
    return text if (value := number(text)) is None else value


def named_aims(
    maximize: Texts, minimize: Texts, hit: Texts, explore: Texts = None
) -> list[tuple[str, "Aim"]]:
    """Each goal with its target, which may be named more than once."""
    words = {"max": maximize, "min": minimize, "explore": explore}
    pairs: list[tuple[str, Aim]] = [(n, word) for word, names in words.items() for n in names or ()]
    hits = assignments("--hit", hit, "viscosity=40")
    return pairs + [(name, number_or_text(text)) for name, text in hits.items()]
