"""When to retrain, the clutter to retrain on, and the stage that does it."""
