"""SigMF and MATLAB files, as other programs write them."""

import json

import h5py
import numpy as np
from scipy.io import savemat


def write_sigmf(path, payload, captures=({"core:sample_start": 0},), **info):
    path.with_suffix(".sigmf-data").write_bytes(payload)
    info = {"version": "1.2.0", "datatype": "cf32_le", "sample_rate": 1000} | info
    meta = {
        "global": {f"core:{k}": v for k, v in info.items()},
        "captures": list(captures),
        "annotations": [],
    }
    path.with_suffix(".sigmf-meta").write_text(json.dumps(meta))
    return path.with_suffix(".sigmf-meta")


def write_v73(path, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            if isinstance(array, str):
                file[name] = np.frombuffer(array.encode("utf-16-le"), "<u2")[:, None]
                file[name].attrs["MATLAB_class"] = np.bytes_("char")
                continue
            array = np.atleast_2d(array).T
            if np.iscomplexobj(array):
                array = np.ascontiguousarray(array, "c16").view([("real", "f8"), ("imag", "f8")])
            file.create_dataset(name, data=array, compression="gzip")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def write_v5(path, **arrays):
    savemat(path, arrays)
    return path
