"""The scene: every setting of a simulation, with its default, unit and valid range."""

from os import PathLike
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from echonlos.simulator import air, materials

SURFACES = ("west", "east", "south", "north", "floor", "ceiling")
"""The room's surfaces in the order of every array: low then high side of x, y and z."""

MAX_PAIRS = 32_768
MAX_SCAN_SAMPLES = 200_000_000


def _checked_material(material: materials.Material) -> materials.Material:
    values = materials.by_octave(material)
    if not 1 <= len(values) <= 10:
        raise ValueError("give 1 to 10 octave bands, from 125 Hz up")
    if not all(0 <= value <= 1 for value in values):
        raise ValueError(f"energy absorption lies between 0 and 1, not {material}")
    return material


def _checked_curve(curve: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if np.any(np.diff([0.0] + [frequency for frequency, _ in curve]) <= 0):
        raise ValueError("frequencies must be positive and rise from point to point")
    if any(abs(level) > 200 for _, level in curve):
        raise ValueError("levels must lie within 200 dB of zero")
    return curve


def _checked_positions(stops: tuple[Any, ...]) -> tuple[Any, ...]:
    if not stops or not stops[0] or len({len(stop) for stop in stops}) > 1:
        raise ValueError("give the same number of positions, at least one, at every stop")
    return stops


Material = Annotated[materials.Material, AfterValidator(_checked_material)]
Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[float, Field(ge=0.5, le=200)]
Decibels = Annotated[float, Field(ge=-200, le=200)]
PlanPoint = tuple[float, float]
Point = tuple[float, float, float]
Curve = Annotated[tuple[tuple[float, float], ...], AfterValidator(_checked_curve)]
Positions = Annotated[tuple[tuple[Point, ...], ...], AfterValidator(_checked_positions)]


def setting(default: Any, description: str, **limits: Any) -> Any:
    """A field whose description becomes its comment in a scene file."""
    return Field(default, description=description, **limits)


class Settings(BaseModel):
    """Frozen, hashable settings that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Absorption(Settings):
    """Energy absorption by surface."""

    west: Material = 0.05
    east: Material = "plasterboard"
    south: Material = "plasterboard"
    north: Material = "plasterboard"
    floor: Material = "linoleum_on_concrete"
    ceiling: Material = "ceiling_fissured_tile"


class Scattering(Settings):
    """The share of reflected energy that each surface scatters."""

    west: Share = 0.02
    east: Share = 0.4
    south: Share = 0.4
    north: Share = 0.4
    floor: Share = 0.05
    ceiling: Share = 0.4


class Occluder(Settings):
    """A thin vertical panel that stands on the floor."""

    start: PlanPoint
    end: PlanPoint
    height: float | None = setting(None, "m; unset, it reaches the ceiling", gt=0)
    absorption: Material = 0.05

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if np.linalg.norm(np.subtract(self.end, self.start)) < 0.01:
            raise ValueError("start and end must be at least 0.01 m apart")
        return self


class Room(Settings):
    """A box. The relay wall is its west wall, at x = 0."""

    size: tuple[Side, Side, Side] = setting((6.52, 8.51, 2.8), "m along x, y and z")
    absorption: Absorption = setting(
        Absorption(),
        "energy: a number, a list by octave from 125 Hz or a material's name; or those by surface",
    )
    scattering: Scattering = setting(Scattering(), "0 to 1: one number, or one for each surface")
    decay_time: float | None = setting(
        None, "s; scales all absorption but the relay wall's to this Eyring time at 1 kHz", gt=0
    )
    occluders: tuple[Occluder, ...] = setting(
        (Occluder(start=(1.2, 2.0), end=(4.0, 2.0)),),
        "vertical panels: {start = [x, y], end = [x, y], height = 2.8, absorption = 0.05}",
        max_length=16,
    )

    @field_validator("absorption", "scattering", mode="before")
    @classmethod
    def _one_for_all(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Settings) else dict.fromkeys(SURFACES, value)

    @model_validator(mode="after")
    def _holds_occluders(self) -> Self:
        for index, occluder in enumerate(self.occluders):
            ends = np.array([occluder.start, occluder.end])
            if np.any(ends < 0) or np.any(ends > self.size[:2]):
                raise ValueError(
                    f"occluders[{index}], from {list(occluder.start)} to {list(occluder.end)}, "
                    f"leaves the room of size {list(self.size)}; move it or set occluders = []"
                )
        return self


class Air(Settings):
    """The state of the air, at sea-level pressure."""

    temperature: float = setting(20.0, "degrees Celsius", ge=-20, le=50)
    humidity: float = setting(50.0, "per cent, relative", ge=0, le=100)

    @property
    def speed_of_sound(self) -> float:
        """Metres per second."""
        return air.speed_of_sound(self.temperature, self.humidity)


class Rig(Settings):
    """Speakers and microphones: two vertical lines on a linear stage, or explicit positions."""

    centre: PlanPoint = setting((1.3, 1.2), "m; the middle of the stage")
    aim: float = setting(35.0, "degrees from facing the relay wall toward +y", ge=-360, le=360)
    stops: int = setting(8, "along the stage, at right angles to its aim", ge=1, le=4096)
    stop_spacing: float = setting(0.1, "m", gt=0, le=200)
    speaker_count: int = setting(8, "in a vertical line", ge=1, le=128)
    microphone_count: int = setting(8, "in a vertical line", ge=1, le=128)
    spacing: float = setting(0.1, "m between neighbours in a line", gt=0, le=200)
    lowest: float = setting(0.6, "m; height of the first speaker and microphone", gt=0, le=200)
    microphone_offset: float = setting(0.05, "m from the speakers, along the stage", ge=-99, le=99)
    speakers: Positions | None = setting(None, "[stop][speaker][xyz], in place of the stage")
    microphones: Positions | None = setting(None, "[stop][microphone][xyz], with `speakers`")
    target: Point | None = setting(None, "a point that every transducer faces, in place of `aim`")
    speaker_model: Literal["coaxial", "piston", "ideal"] = setting(
        "coaxial", "coaxial: 70 Hz to 20 kHz; piston: flat, directive; ideal: flat, omnidirectional"
    )
    speaker_diameter: float = setting(0.1, "m", gt=0, le=1)
    microphone_model: Literal["omni", "cardioid", "ideal"] = setting(
        "omni", "omni or cardioid: from 18 Hz; ideal: flat and omnidirectional"
    )
    speaker_gains: tuple[Decibels, ...] = setting((), "dB for each speaker")
    microphone_gains: tuple[Decibels, ...] = setting((), "dB for each microphone")
    response: Curve = setting((), "[[Hz, dB], ...]: the chain's response, on top of the models'")

    @property
    def shape(self) -> tuple[int, int, int]:
        """The number of stops, speakers and microphones."""
        if self.speakers and self.microphones:
            return len(self.speakers), len(self.speakers[0]), len(self.microphones[0])
        return self.stops, self.speaker_count, self.microphone_count

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.speakers or ()) != len(self.microphones or ()):
            raise ValueError("give both speakers and microphones, for the same number of stops")
        stops, speakers, microphones = self.shape
        if stops * speakers * microphones > MAX_PAIRS:
            raise ValueError(
                f"{stops} stops x {speakers} speakers x {microphones} microphones "
                f"is over the limit of {MAX_PAIRS:,} pairs"
            )
        for name, count in ("speaker_gains", speakers), ("microphone_gains", microphones):
            if len(getattr(self, name)) not in (0, count):
                raise ValueError(f"{name} needs {count} values, not {len(getattr(self, name))}")
        return self


class Signal(Settings):
    """What the speakers play and how it is recorded."""

    sample_rate: int = setting(48_000, "Hz", ge=4_000, le=384_000)
    recording: float = setting(0.5, "s; for each speaker if emission is sequential", ge=1e-3, le=10)
    emission: Literal["simultaneous", "sequential"] = setting(
        "simultaneous", "simultaneous, or sequential: one speaker after another"
    )
    chirp: tuple[float, float] = setting(
        (20.0, 20_000.0), "Hz at its start and end; each is held below half the sample rate"
    )
    duration: float = setting(0.1, "s; of the chirp", ge=2e-4, le=10)
    taper: Share = setting(0.01, "share of the chirp that fades in and out (a Tukey window)")
    waveforms: tuple[tuple[float, ...], ...] | None = setting(
        None,
        "in place of the chirp: a WAV file or [channel][sample]; one channel, or one a speaker",
    )
    level: float = setting(70.0, "dB SPL of all speakers together, 5 m on axis", ge=-50, le=200)
    latency: float = setting(0.0, "s by which scans lag the emission", ge=-0.002, le=1)

    @field_validator("chirp")
    @classmethod
    def _is_audible(cls, chirp: tuple[float, float]) -> tuple[float, float]:
        if min(chirp) < 0 or max(chirp) < 20:
            raise ValueError("frequencies cannot be negative, and one must be 20 Hz or more")
        return chirp

    @field_validator("waveforms")
    @classmethod
    def _has_sound(cls, waveforms: Any) -> Any:
        if waveforms is not None and (
            len({len(channel) for channel in waveforms}) != 1 or not np.any(waveforms)
        ):
            raise ValueError("channels must be of one length, and not all silent")
        return waveforms

    @property
    def samples(self) -> int:
        """The length of one recording."""
        return round(self.recording * self.sample_rate)


class Noise(Settings):
    """Sound that the rig did not make."""

    enabled: bool = setting(True, "false leaves out all noise")
    ambient: float = setting(40.0, "dB(A)", ge=-100, le=140)
    spectrum: Curve = setting(
        ((31.5, 0.0), (250.0, -21.0), (1000.0, -37.0), (16_000.0, -73.0)),
        "[[Hz, dB], ...]: the shape of the ambient noise's spectral density",
        min_length=1,
    )
    file: str | None = setting(None, "a WAV file of ambient noise, in place of `spectrum`")
    hum: float = setting(25.0, "dB(A) of mains hum", ge=-100, le=140)
    mains: float = setting(50.0, "Hz", ge=10, le=400)
    transient_rate: float = setting(0.05, "knocks and clicks a second", ge=0, le=100)
    transient_level: float = setting(60.0, "dB SPL at the start of each", ge=-100, le=140)
    microphone: float = setting(24.0, "dB(A) of self-noise", ge=-100, le=140)


class Drift(Settings):
    """Standard deviations of what changes from one recording, or one group, to the next."""

    enabled: bool = setting(True, "false leaves out all drift")
    temperature: float = setting(0.2, "K, each recording", ge=0, le=5)
    position: float = setting(0.0002, "m along the stage, each stop", ge=0, le=0.001)
    gain: float = setting(0.1, "dB, each channel", ge=0, le=6)
    absorption: Share = setting(0.15, "relative, each surface in each group of scans")


class Objects(Settings):
    """Where objects stand."""

    view: Literal["hidden", "direct", "any"] = setting(
        "hidden", "hidden: seen only by way of the relay wall; direct: in plain sight; or any"
    )
    area: tuple[PlanPoint, PlanPoint] = setting(
        ((1.0, 2.6), (4.0, 5.6)), "m; opposite corners of where an object's centre may lie"
    )
    distance: tuple[float, float] = setting((3.0, 6.0), "m from the camera, least and most")
    position: PlanPoint | None = setting(None, "m; a fixed place, in place of `area`")
    heading: float | None = setting(
        None, "degrees anticlockwise from facing -y; unset, objects face the camera"
    )
    heading_spread: float = setting(30.0, "degrees either way", ge=0, le=180)
    tilt: float = setting(1.0, "degrees, standard deviation", ge=0, le=30)
    size_spread: float = setting(0.15, "relative, either way; built-in objects", ge=0, le=0.9)
    scale: float = setting(1.0, "multiplies the size of built-in objects", ge=0.01, le=10)
    lying: bool = setting(False, "true lays objects on the floor, face up")
    absorption: Material | None = setting(None, "in place of each object's own material")


class Camera(Settings):
    """The depth camera that takes the label. It looks through the relay wall and occluders."""

    position: Point | None = setting(
        None, "m; unset, the rig's centre, mirrored in the relay wall when objects are hidden"
    )
    target: Point | None = setting(None, "m; a point on its axis; unset, it aims as the rig does")
    field_of_view: float = setting(52.0, "degrees, across and up", ge=1, le=150)
    pixels: int = setting(128, "across and up", ge=8, le=1024)


class Solver(Settings):
    """How finely the physics is computed, and a switch for each mechanism."""

    quality: Literal["default", "reference"] = setting(
        "default", "default, or reference: converged and slow"
    )
    early_time: float = setting(0.06, "s for which the room is image sources", ge=0, le=1)
    max_order: int = setting(17, "most reflections of an image source", ge=0, le=30)
    late_field: bool = setting(True, "the ray-traced diffuse tail")
    air_absorption: bool = setting(True, "ISO 9613-1")
    directivity: bool = setting(True, "of speakers and microphones")
    transducer_response: bool = setting(True, "frequency response of speakers and microphones")
    occluder_reflection: bool = setting(True, "mirror reflection from occluders")
    diffraction: bool = setting(True, "at the edges of occluders")
    self_shadowing: bool = setting(True, "parts of an object hide each other")
    cast_shadow: bool = setting(True, "an object weakens the sound behind it")
    echo_reverberation: bool = setting(True, "the room's answer to an object's echo")


class Scene(Settings):
    """A room, a rig and how they are used. `Scene()` is the paper's set-up."""

    room: Room = Room()
    air: Air = Air()
    rig: Rig = Rig()
    signal: Signal = Signal()
    noise: Noise = Noise()
    drift: Drift = Drift()
    objects: Objects = Objects()
    camera: Camera = Camera()
    solver: Solver = Solver()

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> "Scene":
        """Read a TOML file that states what differs from the default scene."""
        from echonlos.simulator.scene_file import read_scene

        return read_scene(path)

    def replace(self, **sections: dict[str, Any]) -> "Scene":
        """A checked copy with some keys changed: `scene.replace(air={"temperature": 25})`."""
        from echonlos.simulator.scene_file import scene_from_dict

        old = self.model_dump()
        return scene_from_dict(
            old | {name: old.get(name, {}) | sections[name] for name in sections}
        )

    @property
    def slots(self) -> int:
        """How many recordings follow one another in each channel of a scan."""
        return self.rig.shape[1] if self.signal.emission == "sequential" else 1

    @property
    def scan_shape(self) -> tuple[int, int, int]:
        """The stops, microphones and samples of a scan."""
        stops, _, microphones = self.rig.shape
        return stops, microphones, self.slots * self.signal.samples

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        from echonlos.simulator.rig import check_transducers
        from echonlos.simulator.surfaces import wall_absorption

        stops, speakers, microphones = self.rig.shape
        channels = len(self.signal.waveforms or [()])
        if channels not in (1, speakers):
            raise ValueError(f"signal.waveforms has {channels} channels for {speakers} speakers")
        samples = stops * microphones * max(self.slots, channels) * self.signal.samples
        if samples > MAX_SCAN_SAMPLES:
            raise ValueError(
                f"a scan would take {samples:,} samples, over the limit of {MAX_SCAN_SAMPLES:,}; "
                "shorten signal.recording or use fewer channels"
            )
        check_transducers(self)
        wall_absorption(self.room, np.array([1000.0]))
        return self
