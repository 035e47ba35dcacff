"""Independent answers for the physics tests, and the means to compare against them."""

import numpy as np
import trimesh
from scipy import integrate, special

from echonlos import Scene


def free_field(speakers, microphones, recording=0.04, sample_rate=48_000, **sections):
    """An anechoic room with ideal transducers at one stop, and no air absorption."""
    return Scene().replace(
        room={"size": [12.0] * 3, "absorption": 1.0, "scattering": 0.0, "occluders": []},
        rig={
            "speakers": [np.array(speakers, float).tolist()],
            "microphones": [np.array(microphones, float).tolist()],
            "speaker_model": "ideal",
            "microphone_model": "ideal",
        },
        signal={"recording": recording, "sample_rate": sample_rate},
        solver={"air_absorption": False},
    ).replace(**sections)  # fmt: skip


def spectrum(response, frequencies, sample_rate=48_000):
    """The Fourier transform of the last axis at any frequencies."""
    time = np.arange(response.shape[-1]) / sample_rate
    return response @ np.exp(-2j * np.pi * np.outer(time, frequencies))


def agreement(ours, theirs):
    """The correlation at zero lag, and our level over theirs in dB."""
    correlation = np.vdot(ours, theirs).real / np.linalg.norm(ours) / np.linalg.norm(theirs)
    return correlation, 20 * np.log10(np.linalg.norm(ours) / np.linalg.norm(theirs))


def error_db(ours, theirs):
    return 20 * np.log10(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) + 1e-20)


def plate(centre, side, degrees=0.0):
    """A square of two triangles that faces -x, turned about the vertical."""
    angle = np.radians(degrees)
    across, up = np.array([np.sin(angle), np.cos(angle), 0]), np.array([0, 0, 1])
    corners = [(a * across + b * up) * side / 2 for a, b in [(-1, -1), (-1, 1), (1, 1), (1, -1)]]
    return trimesh.Trimesh(np.add(corners, centre), [[0, 1, 2], [0, 2, 3]], process=False)


def kirchhoff_by_quadrature(square, speaker, microphone, wavenumbers):
    """Kirchhoff's integral over a `plate`, by Gauss-Legendre quadrature."""
    corner, up, _, across = square.vertices
    up, across = up - corner, across - corner
    nodes, weights = np.polynomial.legendre.leggauss(int(160 * np.linalg.norm(up)) + 16)
    nodes, weights = (nodes + 1) / 2, weights / 2
    points = (corner + nodes[:, None, None] * up + nodes[:, None] * across).reshape(-1, 3)
    rays = np.array([speaker, microphone])[:, None] - points
    lengths = np.linalg.norm(rays, axis=-1)
    cosines = np.abs(rays @ np.cross(up, across)) / lengths
    strength = np.outer(weights, weights).ravel() * cosines.sum(axis=0) / lengths.prod(axis=0)
    phases = np.exp(-1j * np.outer(wavenumbers, lengths.sum(axis=0)).astype(np.float32))
    return 1j * wavenumbers / (4 * np.pi) * (phases @ strength)


def rigid_sphere(radius, speaker, microphone, wavenumbers):
    """The wave that a rigid sphere at the origin scatters from a point source, by its modes."""
    k = wavenumbers[:, None]
    n = np.arange(int(k.max() * radius) + 25)

    def outgoing(r, derivative=False):
        return special.spherical_jn(n, k * r, derivative) - 1j * special.spherical_yn(
            n, k * r, derivative
        )

    near, far = np.linalg.norm(speaker), np.linalg.norm(microphone)
    angular = (2 * n + 1) * special.eval_legendre(n, np.dot(speaker, microphone) / near / far)
    share = special.spherical_jn(n, k * radius, True) / outgoing(radius, True)
    return np.sum(1j * k * angular * share * outgoing(near) * outgoing(far), axis=1)


def rigid_half_plane(source, receiver, k):
    """Macdonald's exact field. Points are (radius, angle from the face, height along the edge)."""
    (r0, a0, z0), (r, a, z) = source, receiver
    bent, total = np.hypot(r + r0, z - z0), 0j
    for angle in a - a0, a + a0:
        straight = np.sqrt(r**2 + r0**2 - 2 * r * r0 * np.cos(angle) + (z - z0) ** 2)
        start = np.sqrt(k * max(bent - straight, 0))

        def integrand(u, start=start, straight=straight):
            # The path of steepest descent from `start`, along which the integrand decays.
            mu = np.sqrt(start**2 - 1j * u**2)
            hankel = special.hankel2(1, mu**2 + k * straight) / np.sqrt(mu**2 + 2 * k * straight)
            return -1j * k * hankel * (-1j * u / mu)

        shadow = integrate.quad(integrand, 0, 7, complex_func=True)[0]
        free = np.exp(-1j * k * straight) / straight
        total += free - shadow if np.cos(angle / 2) > 0 else shadow
    return total
