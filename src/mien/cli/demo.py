"""`mien demo`."""


def demo() -> None:
    """Analyse a sample portrait, clear and with its mouth covered, and draw both in mien-demo.png."""
    from mien.views import demo

    demo.demo()
