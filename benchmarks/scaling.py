"""How `render` starts, and how it scales with workers and scans. Run it on an idle machine."""

import argparse
import os
import tempfile

from echonlos.benchmark import run_command


def render(n: int, folder: str, *options: object) -> tuple[float, int]:
    with tempfile.TemporaryDirectory(dir=folder) as out:
        return run_command("render", "--object", "mannequin", "--n", n, "--out", out, *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=1000)
    parser.add_argument("--most", type=int, default=10_000, help="scans for the second peak")
    parser.add_argument("--folder", default=".", help="needs 3.5 MB a scan for a while")
    arguments = parser.parse_args()
    n, folder = arguments.n, arguments.folder
    print(f"--help: {min(run_command('--help')[0] for _ in range(3)):.2f} s")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        print(f"The first run ever, one scan: {render(1, folder)[0]:.1f} s")
        print(f"One scan with a warm cache: {render(1, folder)[0]:.1f} s")
        (one, _), (two, memory) = (render(n, folder, "--workers", count) for count in (1, 2))
        print(f"{n:,} scans: {one:.1f} s on one worker, {two:.1f} s on two; {one / two:.2f} times")
        print(f"Peak memory on two: {memory / 1e9:.2f} GB", flush=True)
        seconds, memory = render(arguments.most, folder, "--workers", 2)
        print(f"{arguments.most:,} scans on two: {seconds:.0f} s, {memory / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
