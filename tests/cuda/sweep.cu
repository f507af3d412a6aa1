// Writes and checks operands that are too large to pass through the host. Every value is a function of
// its 64-bit coordinates, so an index that wraps gives a wrong result.

typedef unsigned long long u64;

#define FOR_EACH(index, count) \
    for (u64 index = blockIdx.x * (u64)blockDim.x + threadIdx.x; index < (count); index += gridDim.x * (u64)blockDim.x)

__device__ unsigned mix(u64 first, u64 second) {
    return ((first * 0x9e3779b97f4a7c15 + second + 1) * 0xbf58476d1ce4e5b9) >> 40;
}

__device__ double load(u64 address, u64 size, u64 index) {
    return size == 8 ? ((double*)address)[index] : ((float*)address)[index];
}

__device__ void store(u64 address, u64 size, u64 index, double value) {
    if (size == 8) ((double*)address)[index] = value;
    else ((float*)address)[index] = value;
}

// Counts the numbers that are not guard values, whose bits are all ones.
extern "C" __global__ void count_values(u64 address, u64 size, u64 len, u64* count) {
    u64 own = 0;
    FOR_EACH(index, len) own += size == 8 ? ((u64*)address)[index] != ~0ull : ((unsigned*)address)[index] != ~0u;
    if (own) atomicAdd(count, own);
}

// ---- BLAS: every routine is some c = alpha * a * b + beta * c ----

struct Matrix { u64 address, size, rows, columns, row_step, column_step; };

// A long inner dimension of `b` is zero but for its two ends and a few rows between them. The sums
// are then exact in any order.
const u64 ENDS = 32;
__device__ u64 gap(u64 inner) { return inner / 61 + 1; }
__device__ u64 next_row(u64 row, u64 inner) {
    if (row + 1 < ENDS || row + 1 + ENDS >= inner) return row + 1;
    return min((row / gap(inner) + 1) * gap(inner), inner - ENDS);
}

__device__ int a_at(u64 row, u64 column) { return mix(row, column) % 7 + 1; }
__device__ int b_at(u64 row, u64 column) { return mix(column, row) % 3 + 1; }
__device__ int c_at(u64 row, u64 column) { return mix(row, column) % 5 + 1; }

// Walks the matrix in the order of its memory.
__device__ void coordinates(const Matrix& m, u64 index, u64& row, u64& column) {
    if (m.row_step <= m.column_step) column = index / m.rows, row = index - column * m.rows;
    else row = index / m.columns, column = index - row * m.columns;
}

extern "C" __global__ void write_matrix(Matrix m, u64 role) {
    FOR_EACH(index, m.rows * m.columns) {
        u64 row, column;
        coordinates(m, index, row, column);
        bool is_zero = role == 'b' && row >= ENDS && row + ENDS < m.rows && row % gap(m.rows);
        int value = role == 'a' ? a_at(row, column) : role == 'c' ? c_at(row, column) : is_zero ? 0 : b_at(row, column);
        store(m.address, m.size, row * m.row_step + column * m.column_step, value);
    }
}

extern "C" __global__ void check_product(Matrix c, u64 inner, double alpha, double beta, u64* wrong) {
    u64 own = 0;
    FOR_EACH(index, c.rows * c.columns) {
        u64 row, column;
        coordinates(c, index, row, column);
        int sum = 0;
        for (u64 l = 0; l < inner; l = next_row(l, inner)) sum += a_at(row, l) * b_at(l, column);
        own += load(c.address, c.size, row * c.row_step + column * c.column_step) != alpha * sum + beta * c_at(row, column);
    }
    if (own) atomicAdd(wrong, own);
}

// For one thread: the first element of a * b, and the square of the norm of b's first column.
extern "C" __global__ void reductions(u64 inner, u64* sums) {
    for (u64 l = 0; l < inner; l = next_row(l, inner)) {
        sums[0] += a_at(0, l) * b_at(l, 0);
        sums[1] += b_at(l, 0) * b_at(l, 0);
    }
}

// ---- FFT: a peak plus a tone becomes a tone plus a peak ----

// One side of a batch of transforms. `half` says that the other side, or this one, is real.
struct Side { u64 address, size, dimensions[3], batch, is_spectrum, half; };

// Writes the side if `wrong` is null. Otherwise counts the elements that a transform got wrong.
extern "C" __global__ void fft_side(Side side, u64* wrong) {
    const u64* n = side.dimensions;
    u64 stored[3] = {n[0], n[1], side.half && side.is_spectrum ? n[2] / 2 + 1 : n[2]};
    float root = sqrt((double)(n[0] * n[1] * n[2]));
    bool is_real = side.half && !side.is_spectrum;
    u64 own = 0;
    FOR_EACH(index, side.batch * stored[0] * stored[1] * stored[2]) {
        u64 at[3], batch = index;
        for (int d = 2; d >= 0; d--) at[d] = batch % stored[d], batch /= stored[d];
        // The signal's peak is `shift` before the end, and its tone has the frequency `-pitch`.
        float turns = 0;
        bool is_peak = true, is_mirror = true;
        for (int d = 0; d < 3; d++) {
            if (n[d] == 1) continue;
            unsigned range = min(n[d], 1000ull), shift = mix(batch, d) % range + 1, pitch = mix(batch, d + 3) % range + 1;
            u64 peak = side.is_spectrum ? pitch : shift, tone = side.is_spectrum ? shift : pitch;
            turns += (float)(at[d] * tone % n[d]) / n[d];
            is_peak &= at[d] == n[d] - peak;
            is_mirror &= at[d] == (peak == n[d] ? 0 : peak);
        }
        float re, im;
        sincospif((side.is_spectrum ? 2 : -2) * turns, &im, &re);
        re += side.half && side.is_spectrum ? root / 2 * (is_peak + is_mirror) : root * is_peak;
        u64 first = is_real ? index : 2 * index;
        if (!wrong) {
            store(side.address, side.size, first, re);
            if (!is_real) store(side.address, side.size, first + 1, im);
            continue;
        }
        float error = fabsf((float)load(side.address, side.size, first) / root - re);
        if (!is_real) error += fabsf((float)load(side.address, side.size, first + 1) / root - im);
        own += !(error < 0.05f + 1e-3f * fabsf(re));
    }
    if (own) atomicAdd(wrong, own);
}
