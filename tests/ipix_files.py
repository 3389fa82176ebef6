"""Files in McMaster's layouts, made from simulated samples."""

import numpy as np
from scipy.io import netcdf_file


def through_receiver(samples, zero, rms):
    """With an offset, unequal gains and five degrees of phase imbalance."""
    scaled, skew = samples * rms / np.sqrt(np.mean(np.abs(samples) ** 2)), np.radians(5)
    i = scaled.real * np.cos(skew) + scaled.imag * np.sin(skew)
    return np.stack([i + zero, 1.08 * scaled.imag + zero + 1.5], -1).round()


def write_ipix(path, channels, campaign="OHGR - Dartmouth", azimuth=128.0, adc_order=(0, 1, 2, 3)):
    """`channels` maps polarisations to (pulses, cells). One transmit has no axis of its own."""
    dartmouth = "Dartmouth" in campaign
    sent = [tx for tx in "hv" if tx + tx in channels]
    pulses, cells = next(iter(channels.values())).shape
    counts = np.full((pulses, len(sent), cells, 4), 128.0)
    for pol, samples in channels.items():
        adcs = list(adc_order[:2] if pol[0] == pol[1] else adc_order[2:])
        counts[:, sent.index(pol[0])][..., adcs] = through_receiver(
            samples, *((136, 12) if dartmouth else (500, 45))
        )
    counts = (
        counts.clip(0, 255).astype("u1").view("i1")
        if dartmouth
        else counts.clip(0, 1023).astype("i2")
    )
    with netcdf_file(path, "w") as file:
        axes = dict(zip(("nsweep", "ntxpol", "nrange", "nadc"), counts.shape, strict=True))
        if len(sent) == 1:
            del axes["ntxpol"]
        for name, size in axes.items():
            file.createDimension(name, size)
        file.Campaign, file.Data_collection_date = campaign, "1993/11/08 22:09:02"
        file.TX_polarization = "A" if len(sent) == 2 else sent[0].upper()
        file.createVariable("adc_data", counts.dtype, tuple(axes))[:] = counts.reshape(
            tuple(axes.values())
        )
        file.createVariable("azimuth_angle", "f4", ("nsweep",))[:] = azimuth
        file.createVariable("range", "f4", ("nrange",))[:] = 2574 + 15 * np.arange(cells)
        scalars = {"PRF": 1000, "RF_frequency": 9.39, "radar_lat": 44.62, "radar_lon": 63.43}
        if dartmouth:
            names = ("adc_like_I", "adc_like_Q", "adc_cross_I", "adc_cross_Q")
            scalars |= dict(zip(names, adc_order, strict=True))
        for name, value in scalars.items():
            file.createVariable(name, "f4", ()).data[...] = value
    return path
