"""Render a few scans, read them back, and hear an object of your own.

Run it with `python examples/quick_start.py [FOLDER]`. It does not need torch.
"""

import sys

import numpy as np
import trimesh

import echonlos

folder = sys.argv[1] if len(sys.argv) > 1 else "out/quick-start"
scene = echonlos.Scene().replace(air={"temperature": 23.0})


def crate(rng):
    """Any function that draws a mesh is a class of object: metres, z up."""
    return trimesh.creation.box(rng.uniform(0.4, 0.9, size=3))


data = echonlos.render(["mannequin", "letter-L", crate], n=6, out=folder, scene=scene, seed=1)
for scan in data:
    distance = np.median(scan.depth[scan.mask])
    print(f"{scan.label:10} {scan.echoes.shape} at {distance:.2f} m, {scan.mask.sum()} pixels")

# The room's impulse responses, (stops, speakers, microphones, samples), for a one-pair rig.
one_pair = scene.replace(rig={"stops": 1, "speaker_count": 1, "microphone_count": 1})
ball = trimesh.creation.icosphere(subdivisions=4, radius=0.3).apply_translation([2.0, 3.5, 0.8])
echo = echonlos.impulse_responses(one_pair, ball) - echonlos.impulse_responses(one_pair, None)
seconds = np.abs(echo).argmax() / scene.signal.sample_rate
print(f"The ball's strongest echo has travelled {seconds * scene.air.speed_of_sound:.1f} m")
