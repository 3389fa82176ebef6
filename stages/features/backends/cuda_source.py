"""The two steps whose array form moves the most memory, each fused into one CUDA kernel.

Each thread writes one value and shares nothing, so the source also builds as plain C++ for tests.
"""

from ..kernels.constants import FLOOR, LAGS, TIME_TAPS

SOURCE = f"""
#define LAGS {LAGS}
#define TAPS {TIME_TAPS}
#define FLOOR {FLOOR}f
#define THREAD ((long long)blockIdx.x * blockDim.x + threadIdx.x)

// series (cells, window) and out (cells, slices, LAGS) are complex, as pairs of floats.
extern "C" __global__ void lag_products(
    long long count, const float* series, const long long* centres, const float* taper,
    long long window, long long slices, float* out)
{{
    const long long at = THREAD;
    if (at >= count) return;
    const int lag = at % LAGS;
    const float* x = series + 2 * window * (at / LAGS / slices);
    const int first = centres[at / LAGS % slices] - TAPS / 2;
    float re = 0, im = 0;
    for (int tap = 0; tap < TAPS; tap++) {{
        const int a = first + tap + lag, b = first + tap - lag;
        if (b < 0 || a >= window) continue;
        re += taper[tap] * (x[2 * a] * x[2 * b] + x[2 * a + 1] * x[2 * b + 1]);
        im += taper[tap] * (x[2 * a + 1] * x[2 * b] - x[2 * a] * x[2 * b + 1]);
    }}
    out[2 * at] = re;
    out[2 * at + 1] = im;
}}

// An image has `size` points. references and gains are (tested, wanted); -1 ends a short row.
extern "C" __global__ void z_scores(
    long long count, const float* images, const float* others, const long long* tested,
    const long long* references, const float* gains, long long size, long long wanted, float* out)
{{
    const long long at = THREAD;
    if (at >= count) return;
    const long long point = at % size, cell = at / size;
    float origin = 0, total = 0, squares = 0;
    int used = 0;
    for (; used < wanted && references[cell * wanted + used] >= 0; used++) {{
        const long long other = references[cell * wanted + used];
        const float value = others[other * size + point] * gains[cell * wanted + used];
        if (used == 0) origin = value;
        total += value - origin;
        squares += (value - origin) * (value - origin);
    }}
    const float n = used < 2 ? 2 : used;
    const float variance = fmaxf((squares - total * total / n) / (n - 1), FLOOR);
    out[at] = (images[tested[cell] * size + point] - origin - total / n) / sqrtf(variance);
}}
"""
