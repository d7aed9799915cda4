"""Write the example tables again: three of scikit-learn's bundled sets, and a synthetic pump log."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

HERE = Path(__file__).parent


def pump_log(rows: int = 3000, seed: int = 1) -> pd.DataFrame:
    """Simulate a pump that wears, fails and is serviced, sampled once a minute. No real pump was measured."""
    random = np.random.RandomState(seed)  # unlike Generator's, its stream is the same in every NumPy
    spells = rows // 10
    wear = np.repeat(np.arange(spells) % 3, random.randint(1, 3, spells) * np.resize([20, 12, 8], spells))
    load = np.repeat(random.choice(3, spells, p=[0.3, 0.45, 0.25]), random.randint(10, 30, spells))
    wear, load = wear[:rows], load[:rows]

    # A healthy pump on boost shakes as much as a worn one on eco, so a tree has to ask for the mode.
    vibration = np.array([1.4, 2.2, 3.4])[load] + np.array([0, 1.3, 2.0])[wear] + random.normal(0, 0.33, rows)
    temperature = 52 + 5 * load + np.array([0, 4, 16])[wear] + random.normal(0, 3.2, rows)
    current = np.array([3.1, 4.4, 6.0])[load] * np.array([1, 1.04, 1.2])[wear] + random.normal(0, 0.25, rows)
    temperature[random.rand(rows) < 0.015] = np.nan
    return pd.DataFrame(
        {
            "timestamp": pd.date_range("2025-03-03 06:00", periods=rows, freq="min"),
            "vibration": vibration.round(2),
            "temperature": temperature.round(1),
            "current": current.round(2),
            "mode": np.array(["eco", "normal", "boost"])[load],
            "state": np.array(["healthy", "worn", "failing"])[wear],
        }
    )


def main() -> None:
    iris = datasets.load_iris(as_frame=True)
    wine = datasets.load_wine(as_frame=True)
    diabetes = datasets.load_diabetes(as_frame=True, scaled=False)
    petals = iris.data.rename(columns=lambda name: name.removesuffix(" (cm)").replace(" ", "_"))
    tables = {
        "iris": petals.assign(species=iris.target_names[iris.target]),
        "wine": wine.data.assign(cultivar=wine.target_names[wine.target]),
        "diabetes": diabetes.data.assign(progression=diabetes.target),
        "sensors": pump_log(),
    }
    for name, table in tables.items():
        table.to_csv(HERE / f"{name}.csv", index=False, float_format="%.10g", lineterminator="\n")


if __name__ == "__main__":
    main()
