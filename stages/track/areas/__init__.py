"""Masks and guard zones that are sectors or polygons, and the GeoJSON that describes them."""
