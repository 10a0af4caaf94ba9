"""Write beams.csv, of simulated bending tests, and new.csv, of two beams to predict."""

import numpy as np
import pandas as pd

rng, rows = np.random.default_rng(0), 120
stiffness = {"oak": 12e9, "pine": 9e9, "larch": 14e9}
beams = pd.DataFrame(
    {
        "id": [f"B{number:03}" for number in range(rows)],
        "timber": rng.choice(list(stiffness), rows),
        "span_m": rng.uniform(2, 5, rows).round(2),
        "depth_mm": rng.choice([150, 175, 200, 225], rows),
        "load_kg": rng.uniform(200, 900, rows).round(),
    }
)
rigidity = beams["timber"].map(stiffness) * 0.075 * (beams["depth_mm"] / 1000) ** 3 / 12
sag = 1000 * 9.81 * beams["load_kg"] * beams["span_m"] ** 3 / (48 * rigidity)
beams["sag_mm"] = (sag * rng.lognormal(0, 0.08, rows)).round(2)
beams.to_csv("beams.csv", index=False)

new = {"timber": ["oak", "pine"], "span_m": [3.5, 9], "depth_mm": [200, 150], "load_kg": 600}
pd.DataFrame(new).to_csv("new.csv", index=False)
