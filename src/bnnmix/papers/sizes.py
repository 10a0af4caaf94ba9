"""How large the experiments are."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Size:
    count: int  # candidates a scan, J
    grid_counts: tuple[int, int]  # the same for the heatmaps, at d = 10 and 100
    large_count: int  # the same at d = 1000
    seeds: int
    grid_seeds: int
    sampled_seeds: int
    audits: int  # data sets on which every approximation is fitted
    audited: tuple[int, int]  # their rows, and the width of that network's two layers
    members: tuple[int, int, int]  # of the optimal class: rotations, preimages, null-space draws
    growth: tuple[int, ...]  # the n of the sampled posteriors whose d grows too
    many_rows: tuple[int, ...]  # and of those whose d is fixed
    data_sets: int
    widths: tuple[int, ...]
    evidence_widths: tuple[int, ...]
    teacher: str = "noise"
    device: str = "cpu"

    def changed(
        self, count: int | None, large_count: int | None, seeds: int | None, data_sets: int | None
    ) -> "Size":
        """With each of these that is not None."""
        return replace(
            self,
            count=count or self.count,
            grid_counts=(count, count) if count else self.grid_counts,
            large_count=self.large_count if large_count is None else large_count,
            seeds=seeds or self.seeds,
            grid_seeds=seeds or self.grid_seeds,
            sampled_seeds=seeds or self.sampled_seeds,
            audits=seeds or self.audits,
            data_sets=data_sets or self.data_sets,
        )


SIZES = {
    "quick": Size(
        count=20_000,
        grid_counts=(200_000, 2000),
        large_count=0,
        seeds=10,
        grid_seeds=8,
        sampled_seeds=4,
        audits=3,
        audited=(12, 4),
        members=(2, 2, 10),
        growth=(12, 24, 48),
        many_rows=(32, 64, 128),
        data_sets=12,
        widths=(2, 4, 8, 16, 64),
        evidence_widths=(4, 8, 32),
    ),
    "full": Size(
        count=200_000,
        grid_counts=(200_000, 200_000),
        large_count=200_000,
        seeds=30,
        grid_seeds=20,
        sampled_seeds=12,
        audits=10,
        audited=(24, 8),
        members=(10, 10, 10),
        growth=(12, 24, 48, 96),
        many_rows=(32, 64, 128, 256),
        data_sets=100,
        widths=(2, 4, 8, 16, 32, 64, 128, 256, 512, 1024),
        evidence_widths=(4, 8, 16, 32, 64),
    ),
}
