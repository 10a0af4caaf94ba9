"""Write the small simulated tables that the manual's guides use. Each comment gives the truth."""

import itertools

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)


def save(name, table):
    pd.DataFrame(table).round(2).to_csv(f"{name}.csv", index=False)


def grid(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


# The effects are 12 for heat, 6 for time and −5 for their product. The other inputs do nothing.
bake = grid(heat=[160, 200], time=[20, 40], fan=["off", "on"], tray=["steel", "glass"])
heat, time = (bake["heat"] - 180) / 20, (bake["time"] - 30) / 10
bake["hardness"] = 50 + 6 * heat + 3 * time - 2.5 * heat * time + rng.normal(0, 1, 16)
save("bake", bake)

# Cement adds strength, and so does ash, at a third of the rate.
mixes = pd.DataFrame({"cement": rng.uniform(200, 400, 40), "ash": rng.uniform(0, 150, 40)})
mixes["strength"] = 60 * (1 - np.exp(-(mixes["cement"] + mixes["ash"] / 3) / 300))
mixes["strength"] += rng.normal(0, 1, 40)
save("mixes", mixes)

# Lots vary by a standard deviation of 3, their wafers by 1.5, and single sites by 1.
wafers = grid(lot=[f"L{n}" for n in range(1, 9)], wafer=[*"abc"], power=[80, 100, 120])
shifts = rng.normal(0, 3, 8).repeat(9) + rng.normal(0, 1.5, 24).repeat(3)
wafers["depth"] = 0.5 * wafers["power"] + shifts + rng.normal(0, 1, 72)
save("wafers", wafers)

# Nine coupons in ten exceed 93.6.
coupons = grid(batch=[*"ABCDE"], coupon=range(6))[["batch"]]
coupons["strength"] = 100 + rng.normal(0, 3, 5).repeat(6) + rng.normal(0, 4, 30)
save("coupons", coupons)

# The potency falls to 95 after 25 months.
tablets = grid(months=[0, 3, 6, 9, 12, 18, 24], sample=range(3))[["months"]]
tablets["potency"] = 100 - 0.2 * tablets["months"] + rng.normal(0, 0.4, 21)
save("tablets", tablets)

# One seal in ten leaks at 3.8 bar.
seals = pd.DataFrame({"bar": np.arange(2, 10), "tested": 40})
seals["leaked"] = rng.binomial(40, 1 / (1 + np.exp(6 - seals["bar"])))
save("seals", seals)
