"""Write capacitors.csv: a simulated life test of 60 units, stopped after 3,000 hours.

Life is lognormal, with an activation energy of 0.7 eV and a voltage exponent of −3. At 60 °C and
50 V its median is 237,000 hours, and 4 % fail within ten years. use.csv holds those conditions.
"""

import numpy as np
import pandas as pd

celsius, volts = (own.repeat(10) for own in np.meshgrid([105, 120, 135], [70, 100]))
log_life = -0.27 + 0.7 * 11604.5 / (celsius + 273.15) - 3 * np.log(volts)
hours = np.exp(log_life + np.random.default_rng(1).normal(0, 0.57, 60)).round()
table = pd.DataFrame({"celsius": celsius, "volts": volts})
table["status"] = np.where(hours > 3000, "running", "failed")
table["hours"] = np.minimum(hours, 3000)
table.to_csv("capacitors.csv", index=False)
pd.DataFrame({"celsius": [60], "volts": [50]}).to_csv("use.csv", index=False)
