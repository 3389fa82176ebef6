"""The features on an NVIDIA GPU. Importing any module here needs the extra `gpu`."""
