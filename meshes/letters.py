"""Wooden capital letters, from the DejaVu Sans Bold font that comes with matplotlib."""

from functools import cache

from manifold3d import CrossSection

from echonlos.meshes.flat import raised_board
from echonlos.meshes.parts import Part

HEIGHT = 0.8
THICKNESS = 0.018


@cache
def letter(character: str) -> Part:
    """The letter, upright and readable from -y."""
    from matplotlib import get_data_path
    from matplotlib.ft2font import FT2Font, LoadFlags
    from matplotlib.path import Path

    font = FT2Font(f"{get_data_path()}/fonts/ttf/DejaVuSans-Bold.ttf")
    font.load_char(ord(character), LoadFlags.NO_SCALE)
    points, codes = font.get_path()
    # Curves are flattened to about half a unit, so give them many units.
    section = CrossSection.even_odd(Path(points * 256, codes).to_polygons())
    _, bottom, _, top = section.bounds()
    return raised_board(section.scale((HEIGHT / (top - bottom),) * 2), THICKNESS)
