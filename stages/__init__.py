"""One package a stage: maths on arrays, and a thin `stage.py` that adapts it to messages."""
