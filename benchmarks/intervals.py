"""How often the approximate 95% intervals hold for all leaves at once, and how wide they are. Prints Markdown tables.

Run from the root of a clone: python -m benchmarks.intervals
"""

import argparse

from tests.inference.laws import LAWS, simulate

LEAF_SIZES = {
    "130": [130],
    "1,000": [1000],
    "600, 300, 100": [600, 300, 100],
    "8 of 125": [125] * 8,
    "8 of 400 to 5": [400, 250, 150, 100, 60, 25, 10, 5],
    "8 of 50": [50] * 8,
    "40 of 60": [60] * 40,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2000)
    repeats = parser.parse_args().repeats
    results = {name: [simulate(name, sizes, repeats) for sizes in LEAF_SIZES.values()] for name in LAWS}
    titles = {
        "coverage": ("Coverage of all leaves at once, by the rows in each", ".1%"),
        "student": ("The same for Student's interval with a sandwich variance", ".1%"),
        "width": ("Median width, over that of Student's interval", ".2f"),
    }
    for figure, (title, style) in titles.items():
        print(f"\n{title}. A dash: under a tenth of samples get an interval.\n")
        print("| Law |", " | ".join(LEAF_SIZES), "|")
        print("|---" * (len(LEAF_SIZES) + 1) + "|")
        for name, row in results.items():
            cells = [format(result[figure], style) if result["shown"] >= 0.1 else "-" for result in row]
            print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
