"""Intervals for counts."""

from scipy.special import gammaincinv


def poisson_interval(count: float, cluster: float = 1.0) -> tuple[float, float]:
    """Garwood's 95% interval for the mean of a count that comes in groups of `cluster`."""
    groups = count / cluster
    low = float(gammaincinv(groups, 0.025)) if groups else 0.0
    high = float(gammaincinv(groups + 1, 0.975))
    return low * cluster, high * cluster
