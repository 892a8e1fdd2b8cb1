"""`python -m benchmarks.false_alarms` prints how often each test rejects a true hypothesis."""

from tests.estimation.designs import DESIGNS, DRIFT_DESIGNS, drift_p_values, fit_p_values

SAMPLES = 2000

if __name__ == "__main__":
    for designs, p_values in ((DESIGNS, fit_p_values), (DRIFT_DESIGNS, drift_p_values)):
        print("\n| data | family | p ≤ 0.05 |\n|---|---|--:|")
        for design, (family, _) in designs.items():
            rate = (p_values(design, SAMPLES) <= 0.05).mean()
            print(f"| {design} | `{family}` | {rate:.1%} |", flush=True)
