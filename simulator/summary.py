"""A dataset described in a few lines."""

from collections import Counter
from typing import Any

from echonlos.simulator.dataset import Dataset
from echonlos.simulator.manifest import FORMAT_VERSION
from echonlos.simulator.scene import Scene
from echonlos.simulator.scene_file import differences


def summarise(data: Dataset) -> dict[str, Any]:
    """The main facts of a dataset, as plain JSON data."""
    return {
        "path": str(data.path),
        "format_version": FORMAT_VERSION,
        "fingerprint": data.fingerprint,
        "bytes": sum(path.stat().st_size for path in data.path.glob("shard-*.h5")),
        "scans": len(data),
        "recorded": int(data.recorded.sum()),
        "groups": len(set(data.groups.tolist())),
        "seed": data.seed,
        "shape": list(data.scene.scan_shape),
        "sample_rate": data.scene.signal.sample_rate,
        "emission": data.scene.signal.emission,
        "pixels": data.scene.camera.pixels,
        "relative_depth": data.relative_depth,
        "classes": dict(Counter(data.labels[~data.unseen].tolist())),
        "unseen_classes": dict(Counter(data.labels[data.unseen].tolist())),
        "scene_changes": differences(data.scene, Scene()),
        "description": data.description,
    }


def format_summary(facts: dict[str, Any]) -> str:
    """The facts that `summarise` gives, for a person to read."""
    stops, microphones, samples = facts["shape"]
    kinds = {"simulated": facts["scans"] - facts["recorded"], "recorded": facts["recorded"]}
    changes = ", ".join(facts["scene_changes"])
    rows = {
        "Dataset": facts["path"],
        "Scans": " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count),
        "Groups": f"{facts['groups']:,}",
        "Classes": _counts(facts["classes"]),
        "Unseen": _counts(facts["unseen_classes"]),
        "Echoes": f"{stops} stops x {microphones} microphones x {samples:,} samples "
        f"at {facts['sample_rate']:,} Hz, {facts['emission']} emission",
        "Depth": f"{facts['pixels']} x {facts['pixels']} pixels, "
        + ("relative" if facts["relative_depth"] else "in metres"),
        "Scene": f"the default but for {changes}" if changes else "the default",
        "Seed": "" if facts["seed"] is None else str(facts["seed"]),
        "Size": f"{facts['bytes'] / 1e6:,.1f} MB, format version {facts['format_version']}",
    }
    return "\n".join(f"{name:9}{text}" for name, text in rows.items() if text)


def _counts(classes: dict[str, int]) -> str:
    """Labels come from users' files, so control characters are shown escaped."""
    return ", ".join(
        f"{name if name.isprintable() else repr(name)} ({count:,})"
        for name, count in classes.items()
    )
