"""From scans to depth maps: features, imaging, networks, training and metrics."""
