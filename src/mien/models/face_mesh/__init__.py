"""MediaPipe's face mesh, and the stored networks that learned from it.

The papers' models and the models of release 0.1.0 read a whole grey face that is aligned by this mesh. `default` does
not, so nothing here is imported or run unless such a model is used.
"""
