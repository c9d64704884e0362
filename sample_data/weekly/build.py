"""Writes eight weekly exports of a synthetic segmentation. No real customer is in them.

Run it as `python sample_data/weekly/build.py [FOLDER]`.
"""

import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

FIRST, WEEKS = date(2026, 1, 5), 8
CUSTOMERS, TURNOVER = 2_400, 24
# Each segment's mean orders a year, basket and days idle. The last is the part that splits off.
CENTRES = np.array(
    [[14, 40, 20], [4, 30, 60], [6, 55, 130], [30, 90, 10], [9, 130, 40], [26, 30, 8]]
)
SPREADS = np.array([2.2, 10, 11])
SHARES = [0.36, 0.26, 0.16, 0.13, 0.09]
REGULARS, AT_RISK, VIP, FREQUENT = 0, 2, 3, 5
SPLIT, INCOMPLETE, LAPSE = 3, 4, 7


def exports() -> dict[date, pl.DataFrame]:
    random = np.random.default_rng(0)
    ids = np.arange(CUSTOMERS)
    segment = random.choice(len(SHARES), CUSTOMERS, p=SHARES)
    region = random.choice(["Americas", "EU", "Asia"], CUSTOMERS, p=[0.45, 0.35, 0.2])
    habits = random.normal(0, SPREADS, (CUSTOMERS, 3))
    found = {}
    for week in range(WEEKS):
        if week:
            replaced = random.choice(CUSTOMERS, TURNOVER, replace=False)
            ids[replaced] = ids.max() + 1 + np.arange(TURNOVER)
        if week > 1:
            wandering = np.flatnonzero(random.random(CUSTOMERS) < 0.02)
            segment[wandering] = random.choice(segment, len(wandering))
        if week == SPLIT:
            segment[(segment == REGULARS) & (random.random(CUSTOMERS) < 0.25)] = FREQUENT
        if week == LAPSE:
            best = np.flatnonzero(segment == VIP)
            segment[random.choice(best, round(0.3 * len(best)), replace=False)] = AT_RISK
        weekly = random.normal(0, SPREADS / 4, (CUSTOMERS, 3))
        orders, basket, idle = np.abs(CENTRES[segment] + habits + weekly).round(1).T
        frame = pl.DataFrame(
            {
                "customer_id": [f"synthetic-{number:04}" for number in ids],
                # Each week's fit numbers the clusters afresh.
                "segment": random.permutation(segment.max() + 1)[segment],
                "region": region,
                "orders": orders,
                "basket": basket,
                "days_idle": idle,
                "revenue": (orders * basket).round(),
            }
        )[random.permutation(CUSTOMERS)]
        day = FIRST + timedelta(weeks=week)
        found[day] = frame.filter(pl.col("region") != "EU") if week == INCOMPLETE else frame
    return found


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "exports"
    folder.mkdir(exist_ok=True)
    for day, frame in exports().items():
        frame.write_parquet(folder / f"{day}.parquet")
