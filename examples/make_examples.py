"""Write the example tables again: three of scikit-learn's bundled sets, and two synthetic logs."""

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


def fan_log(takes: int = 5, samples: int = 300, seed: int = 1) -> pd.DataFrame:
    """Simulate an accelerometer on a fan, in mg at 200 Hz. No real fan was measured."""
    random, time = np.random.RandomState(seed), np.arange(samples) / 200
    # How much the rotor, the blades and a bearing's knocks each shake it.
    states = {"off": (0, 0, 0), "running": (40, 45, 0), "unbalanced": (75, 45, 0), "bearing": (40, 45, 110)}
    recordings = []
    for take, (state, sizes) in enumerate([*states.items()] * takes):
        rotor, blades, knocks = np.array(sizes) * random.uniform(0.8, 1.25, 3)
        angle = 2 * np.pi * (random.uniform(11, 14) * time + random.rand())
        ringing = np.convolve(random.rand(samples) < 0.06, (-0.6) ** np.arange(6), "same")
        axes = (
            rotor * np.cos(angle),
            rotor * np.sin(angle),
            1000 + blades * np.sin(3 * angle) + knocks * ringing,
        )
        readings = np.transpose(axes) + random.normal(random.normal(0, 30, 3), 14, (samples, 3))
        frame = pd.DataFrame(readings.round().astype(int), columns=["ax", "ay", "az"]).assign(state=state)
        frame.insert(0, "time_ms", 5000 * take + 5 * np.arange(samples))
        recordings.append(frame)
    return pd.concat(recordings)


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
        "fan": fan_log(),
    }
    for name, table in tables.items():
        table.to_csv(HERE / f"{name}.csv", index=False, float_format="%.10g", lineterminator="\n")


if __name__ == "__main__":
    main()
