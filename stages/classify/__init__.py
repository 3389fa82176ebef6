"""What kind of thing each confirmed track is."""
