"""How large the experiments are."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Size:
    count: int  # candidates a scan, J
    grid_counts: tuple[int, int]  # the same for the heatmaps, at d = 10 and 100
    large_count: int  # the same at d = 1000, where fewer than at d = 100 are extrapolated
    open_count: int  # the same for the questions that the paper leaves open
    seeds: int
    grid_seeds: int
    sampled_seeds: int
    audits: int  # data sets on which every approximation is fitted
    audited: tuple[int, int]  # their rows, and the width of that network's two layers
    members: tuple[int, int, int]  # of the optimal class: rotations, preimages, null-space draws
    growth: tuple[int, ...]  # the n of the sampled posteriors whose d grows too
    many_rows: tuple[int, ...]  # and of those that look for the boundary of contraction
    rates: tuple[float, ...]  # the powers of n at which their d grows
    trained: tuple[int, int]  # candidates trained by gradient descent, and their largest d
    data_sets: int
    widths: tuple[int, ...]
    evidence_widths: tuple[int, ...]
    sampled_shape: tuple[int, int, int] = (100, 70, 100)  # d, n and p, where scans meet chains
    first_inputs: tuple[int, ...] = (6, 24)  # the d from which paths of contraction start
    first_seed: int = 1000  # The rules were written beside runs that started from 0.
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
            open_count=count or self.open_count,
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
        open_count=20_000,
        seeds=10,
        grid_seeds=8,
        sampled_seeds=4,
        audits=3,
        audited=(12, 4),
        members=(2, 2, 10),
        growth=(12, 24, 48),
        many_rows=(32, 96),
        rates=(0, 0.5, 1),
        trained=(200, 32),
        data_sets=12,
        widths=(2, 4, 8, 16, 64),
        evidence_widths=(4, 8, 32),
        first_seed=0,
    ),
    "manual": Size(
        count=200_000,
        grid_counts=(200_000, 200_000),
        large_count=1000,
        open_count=20_000,
        seeds=10,
        grid_seeds=5,
        sampled_seeds=8,
        audits=4,
        audited=(12, 4),
        members=(10, 10, 10),
        growth=(12, 24, 48),
        many_rows=(32, 64, 128),
        rates=(0, 0.25, 0.5, 0.75, 1, 1.25),
        trained=(1000, 64),
        data_sets=40,
        widths=(2, 4, 8, 16, 64, 256, 1024, 4096),
        evidence_widths=(2, 3, 4, 6, 8, 12, 16, 24, 32, 64),
    ),
    "full": Size(
        count=200_000,
        grid_counts=(200_000, 200_000),
        large_count=200_000,
        open_count=200_000,
        seeds=30,
        grid_seeds=20,
        sampled_seeds=12,
        audits=10,
        audited=(24, 8),
        members=(10, 10, 10),
        growth=(12, 24, 48, 96),
        many_rows=(32, 64, 128, 256),
        rates=(0, 0.25, 0.5, 0.75, 1, 1.25),
        trained=(10_000, 128),
        data_sets=100,
        widths=(2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096),
        evidence_widths=(2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128),
    ),
}
