"""How large the experiments are."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    count: int  # candidates a scan, J
    large_count: int  # the same at d = 1000
    members: int  # of each choice in the optimal class, where hundreds of classes are built
    growth: tuple[int, ...]  # the n of the sampled posteriors that grow
    data_sets: int
    widths: tuple[int, ...]
    evidence_rows: tuple[int, ...]
    evidence_widths: tuple[int, ...]
    teacher: str = "noise"
    device: str = "cpu"


SIZES = {
    "quick": Size(20_000, 0, 4, (12, 24, 48), 12, (2, 4, 8, 16, 64, 1024), (10, 20), (4, 8, 16)),
    "full": Size(
        count=200_000,
        large_count=200_000,
        members=10,
        growth=(12, 24, 48, 96),
        data_sets=50,
        widths=(2, 4, 8, 16, 32, 64, 128, 256, 512, 1024),
        evidence_rows=(10, 20, 40),
        evidence_widths=(2, 4, 8, 16, 32),
    ),
}
