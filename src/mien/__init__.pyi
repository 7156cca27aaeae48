from .batch.api import analyze as analyze
from .errors import MienError as MienError
from .models.storage import load_model as load_model
from .pipeline.analyzer import Analyzer as Analyzer
from .results.faces import Faces as Faces
from .series.compare import compare as compare
from .series.conversation import conversation as conversation
from .series.epochs import epochs as epochs
from .series.events import find_events as find_events
from .series.smoothing import smooth as smooth
from .series.summary import summarize as summarize
from .series.synchrony import synchrony as synchrony
from .tables.reading import read_table as read_table
from .views.coding import code as code
from .views.render import render as render
from .views.report import report as report

__version__: str
