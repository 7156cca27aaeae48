"""How the bundled models are made. Run each as `python -m recipes.NAME DATA_FOLDER`."""
