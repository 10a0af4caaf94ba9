"""Intervals widen in a gap in the data, and far from it. Writes gap.png."""

import matplotlib.pyplot as plt
import numpy as np

import bnnmix as bm

rng = np.random.default_rng(0)
x = np.r_[rng.uniform(-3, -1, 40), rng.uniform(1.2, 3, 40)]
y = np.sin(2 * x) + 0.3 * x + rng.normal(size=80) * np.where(x < 0, 0.05, 0.2)
model = bm.BNNRegressor().fit(x[:, None], y)

grid = np.linspace(-4.2, 4.2, 300)[:, None]
dist = model.predict_dist(grid)
figure, ax = plt.subplots(figsize=(8.5, 3.8), layout="constrained")
ax.plot(grid, model.sample_functions(8)(grid).T, color="C0", linewidth=0.6)
for level, opacity in ((0.9, 0.15), (0.5, 0.3)):
    ax.fill_between(
        grid[:, 0],
        *dist.interval(level),
        color="C0",
        alpha=opacity,
        linewidth=0,
        label=f"{level:.0%} interval",
    )
ax.plot(x, y, "k.", label="data")
ax.set(xlabel="x", ylabel="y", xlim=(-4.2, 4.2), ylim=(-3.5, 3.5))
ax.set_title("bnnmix.BNNRegressor().fit(x, y), with eight function draws", fontsize=11)
ax.legend(loc="upper center", ncols=3, frameon=False)
figure.savefig("gap.png", dpi=110)

near, gap, far = model.predict_dist([[-2.0], [0.0], [4.2]]).std()
print(f"Predictive deviation: {near:.2f} in the data, {gap:.2f} in the gap, {far:.2f} far away.")
