"""The live view: its loop, its server, and the recording of its rows."""
