"""One module a file format. Each has `read(path, source)`, which returns `Contents`."""
