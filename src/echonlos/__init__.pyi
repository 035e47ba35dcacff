from .errors import InputError as InputError
from .model.evaluation import evaluate as evaluate
from .model.rendered import RenderedScans as RenderedScans
from .model.runs import load_model as load_model
from .model.subtraction import subtract_empty as subtract_empty
from .model.training import train as train
from .reconstruction import reconstruct as reconstruct
from .simulator.calibration import calibrate as calibrate
from .simulator.calibration_object import calibrate_on_object as calibrate_on_object
from .simulator.calibration_object import locate_object as locate_object
from .simulator.dataset import Dataset as Dataset
from .simulator.dataset import open_dataset as open_dataset
from .simulator.importing import import_recordings as import_recordings
from .simulator.job import iter_scans as iter_scans
from .simulator.job import render as render
from .simulator.matched import compress as compress
from .simulator.responses import impulse_responses as impulse_responses
from .simulator.scan import Scan as Scan
from .simulator.scene import Scene as Scene
from .simulator.scene_file import format_scene as format_scene
from .simulator.writer import write_dataset as write_dataset

__version__: str
