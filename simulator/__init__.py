"""From a scene to paths, impulse responses, scans and datasets. Imports no torch."""
