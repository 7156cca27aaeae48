from .batch.api import analyze as analyze
from .errors import MienError as MienError
from .models.storage import load_model as load_model
from .overlays.render import render as render
from .pages.coding import code as code
from .pages.report import report as report
from .pipeline.analyzer import Analyzer as Analyzer
from .results.faces import Faces as Faces
from .series.comparing.compare import compare as compare
from .series.epochs import epochs as epochs
from .series.events import find_events as find_events
from .series.pairs.conversation import conversation as conversation
from .series.pairs.synchrony import synchrony as synchrony
from .series.smoothing import smooth as smooth
from .series.summary import summarize as summarize
from .tables.reading import read_table as read_table

__version__: str
