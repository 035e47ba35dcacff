"""An evaluation as a table for the terminal."""

from typing import Any

_COLUMNS = {
    "iou": "IoU",
    "object_rmse": "Obj RMSE",
    "rmse": "RMSE",
    "abs_rel": "Abs Rel",
    "delta1": "d<1.25",
    "delta2": "d<1.25^2",
    "delta3": "d<1.25^3",
    "ssim": "SSIM",
    "one_minus_ms_ssim": "1-MS-SSIM",
}


def format_report(report: dict[str, Any]) -> str:
    """The figures of `evaluate`, one line for each part of the data."""
    columns = _COLUMNS | ({"relative_rmse": "Rel RMSE"} if "relative_rmse" in report else {})
    silhouette = {name: report.get(f"silhouette_{name}") for name in columns}
    controls = {f"control: {name.replace('_', ' ')}": v for name, v in report["controls"].items()}
    sections = [
        {"all": report, "all, on the true silhouette": silhouette | {"scans": report["scans"]}},
        controls,
        *(report[name] for name in ("by_kind", "by_novelty", "by_class", "by_distance")),
    ]
    width = max(len(name) for section in sections for name in section)

    def line(name: str, scans: object, cells: list[str]) -> str:
        return f"{name:<{width}} {scans:>6}" + "".join(f"{cell:>10}" for cell in cells)

    lines = [line(report["method"], "scans", list(columns.values()))]
    for section in filter(None, sections):
        for name, summary in section.items():
            values = (summary.get(column) for column in columns)
            lines.append(
                line(name, summary["scans"], ["-" if v is None else f"{v:.3f}" for v in values])
            )
        lines.append("")
    lines.append("RMSE is in metres. Obj RMSE is where the predicted and true silhouettes overlap.")
    if report["left_out"]:
        lines.append(f"Left out: {report['left_out']:,} scans, trained on or without a label.")
    return "\n".join(lines)
