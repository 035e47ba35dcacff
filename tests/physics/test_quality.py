"""The default's shortcuts against the reference, and against the exact integral."""

from dataclasses import replace

import numpy as np
import pytest
from acoustic_answers import error_db
from scipy import fft
from scripts import load_script

from echonlos import Scene, impulse_responses
from echonlos.meshes.catalogue import resolve
from echonlos.simulator import accuracy, echo, pairing
from echonlos.simulator.scans import pose_object

SCENE = Scene().replace(rig={"stops": 1}, signal={"recording": 0.1})


@pytest.mark.parametrize("name", ["mannequin", "letter-A", "sign-round"])
def test_the_default_is_near_the_reference(name):
    early, together, late = load_script("benchmarks/quality.py").errors(SCENE, name, seed=1)
    assert max(early, together) < -20 and abs(late) < 2


@pytest.mark.parametrize("name", ["letter-L", "mannequin"])
def test_faint_pairs_match_the_exact_integral_at_low_frequencies(name, monkeypatch):
    scene = SCENE.replace(rig={"stops": 2, "stop_spacing": 0.5}, solver={"late_field": False})
    mesh, room = pose_object(scene, resolve(name), 0, 0)[0], impulse_responses(scene)
    few = replace(accuracy.ACCURACY["default"], faintest_early=0.02, free_work=0)
    monkeypatch.setitem(accuracy.ACCURACY, "default", few)
    spectra = []
    for exactly in True, False:

        def choose(acoustics, facets, sector, strong, early, *_, exactly=exactly):
            whole = early & exactly
            whole[0, 0] = True
            return pairing.Choice(whole, early & ~whole, np.zeros(early.shape))

        monkeypatch.setattr(echo, "choose_pairs", choose)
        spectra.append(fft.rfft(impulse_responses(scene, mesh) - room)[..., 10:200])
    assert -50 < error_db(spectra[1], spectra[0]) < -18
