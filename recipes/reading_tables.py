"""The tables of the results page that show what reading files costs."""

from result_files import Rows, load


def reading() -> Rows:
    yield "File", "Seconds", "Against the library", "Against 10,000 rows: time / memory"
    for name, row in load("benchmark-reading")["files"].items():
        growth = f"{row['time_growth']:.1f} / {row['memory_growth']:.1f}"
        yield name, f"{row['large']['seconds']:.2f}", f"{row['against_library']:.1f}", growth


def log_speed() -> Rows:
    result = load("benchmark-reading")["schema"]
    yield "Cases", "`eventdiff schema` (s)", "The first release (s)", "Speed-up"
    yield result["cases"], f"{result['seconds']:.1f}", f"{result['release_seconds']:.1f}", f"{result['speed_up']:.0f}x"
