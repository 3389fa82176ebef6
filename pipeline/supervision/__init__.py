"""Starting the stages as processes, and keeping them going."""
