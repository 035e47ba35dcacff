"""Draw truth, backprojection, a run of the paper's model and the shipped model, on random scans.

python examples/compare.py RUN PICTURE.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import echonlos
from echonlos.meshes.catalogue import PRESETS
from echonlos.model.backprojection import backprojection_picture
from echonlos.model.prediction import Prediction
from echonlos.reconstruction import depth_picture

SCANS, SEED = 10, 2

run, picture = sys.argv[1:]
models = echonlos.load_model(run), echonlos.load_model()
preset, scene = PRESETS["paper"], echonlos.Scene()
names = np.random.default_rng(SEED).choice(preset.training + preset.unseen, SCANS, replace=False)

figure = Figure(figsize=(1.25 * SCANS + 0.3, 5.4), layout="constrained")
panels = figure.subplots(4, SCANS, subplot_kw={"xticks": [], "yticks": []})
for column, scan in zip(
    panels.T, echonlos.iter_scans(names.tolist(), SCANS, seed=SEED), strict=True
):
    views = [
        Prediction(scan.depth, scan.mask),
        *(m.predict(scan.echoes, scan.empty) for m in models),
    ]
    images = [depth_picture(view, 11.0) for view in views]
    images.insert(1, backprojection_picture(scene, scan.echoes, scan.empty))
    middle = np.clip(np.nonzero(scan.mask)[1].mean(), 38, 90)
    for panel, image in zip(column, images, strict=True):
        panel.imshow(image, cmap="magma", interpolation="nearest")
        panel.set(xlim=(middle - 38, middle + 37), ylim=(101, 26))
    column[0].set_title(scan.label + " *" * (scan.label in preset.unseen), fontsize=8)
for panel, name in zip(
    panels[:, 0], ["truth", "backprojection", *(m.name for m in models)], strict=True
):
    panel.set_ylabel(name)
figure.savefig(picture, dpi=100)
