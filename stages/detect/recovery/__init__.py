"""What a run saves, so that it can carry on or be played again."""
