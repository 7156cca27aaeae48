"""`mien demo`."""

from mien.cli import analysis_options as shared


def demo(force: shared.Force = False) -> None:
    """Analyse a sample portrait, clear and with its mouth covered, and draw both in mien-demo.png."""
    from mien.views import demo

    demo.demo(force=force)
