from labelled_faces import own_cache  # noqa: F401
