// conv2d by im2col, and its backward pass. Every array is contiguous and in NCHW order.
//
// For one image and one group, each window becomes a column of a matrix. Then
//
//     out       = weight · columns + bias        (filters × windows)
//     d_weight += upstream · columnsᵀ            (filters × taps)
//     d_columns = weightᵀ · upstream             (taps × windows)
//
// Nothing here allocates or validates: im2col.py does both.

#include <algorithm>
#include <cstdint>

using Int = std::int64_t;

struct Axis {
    Int side, kernel, stride, padding, dilation, out;

    // The pixel under a tap of a window, or -1 in the padding.
    Int pixel(Int window, Int tap) const {
        const Int at = window * stride + tap * dilation - padding;
        return 0 <= at && at < side ? at : -1;
    }
};

struct Shape {
    Int batch, groups, channels, filters;  // The last two are those of one group.
    Axis y, x;

    Int pixels() const { return channels * y.side * x.side; }
    Int taps() const { return channels * y.kernel * x.kernel; }
    Int windows() const { return y.out * x.out; }
};

namespace {

// Calls visit(entry, pixel) for each entry of the columns that is not padding. im2col copies along
// these pairs, and its transpose adds back along them.
template <class Visit>
void for_each_entry(const Shape& s, Visit visit) {
    Int entry = 0;
    for (Int c = 0; c < s.channels; ++c)
        for (Int i = 0; i < s.y.kernel; ++i)
            for (Int j = 0; j < s.x.kernel; ++j)
                for (Int row = 0; row < s.y.out; ++row)
                    for (Int column = 0; column < s.x.out; ++column, ++entry) {
                        const Int y = s.y.pixel(row, i), x = s.x.pixel(column, j);
                        if (y >= 0 && x >= 0) visit(entry, (c * s.y.side + y) * s.x.side + x);
                    }
}

template <class T>
void im2col(const Shape& s, const T* image, T* columns) {
    std::fill_n(columns, s.taps() * s.windows(), T(0));
    for_each_entry(s, [&](Int entry, Int pixel) { columns[entry] = image[pixel]; });
}

// Windows overlap, so a pixel collects from several entries.
template <class T>
void col2im(const Shape& s, const T* columns, T* image) {
    for_each_entry(s, [&](Int entry, Int pixel) { image[pixel] += columns[entry]; });
}

template <class T>
struct Matrix {
    const T* data;
    Int rows, columns, row_step = columns, column_step = 1;

    T operator()(Int i, Int j) const { return data[i * row_step + j * column_step]; }
    Matrix transposed() const { return {data, columns, rows, column_step, row_step}; }
};

template <class T>
void add_product(Matrix<T> a, Matrix<T> b, T* sum) {
    for (Int i = 0; i < a.rows; ++i)
        for (Int k = 0; k < a.columns; ++k)
            for (Int j = 0; j < b.columns; ++j) sum[i * b.columns + j] += a(i, k) * b(k, j);
}

template <class T>
void forward(const Shape& s, const T* input, const T* weight, const T* bias, T* columns, T* out) {
    const Int taps = s.taps(), windows = s.windows();
    for (Int block = 0; block < s.batch * s.groups; ++block) {
        const Int first = block % s.groups * s.filters;
        T* result = out + block * s.filters * windows;
        for (Int f = 0; f < s.filters; ++f)
            std::fill_n(result + f * windows, windows, bias ? bias[first + f] : T(0));
        im2col(s, input + block * s.pixels(), columns);
        add_product<T>({weight + first * taps, s.filters, taps}, {columns, taps, windows}, result);
    }
}

// The three gradients must start as zeros.
template <class T>
void backward(const Shape& s, const T* upstream, const T* input, const T* weight, T* columns,
              T* d_input, T* d_weight, T* d_bias) {
    const Int taps = s.taps(), windows = s.windows();
    for (Int block = 0; block < s.batch * s.groups; ++block) {
        const Int first = block % s.groups * s.filters;
        const Matrix<T> d_out{upstream + block * s.filters * windows, s.filters, windows};
        const Matrix<T> kernel{weight + first * taps, s.filters, taps};
        for (Int f = 0; f < s.filters; ++f)
            for (Int w = 0; w < windows; ++w) d_bias[first + f] += d_out(f, w);

        im2col(s, input + block * s.pixels(), columns);
        add_product(d_out, Matrix<T>{columns, taps, windows}.transposed(), d_weight + first * taps);

        std::fill_n(columns, taps * windows, T(0));
        add_product(kernel.transposed(), d_out, columns);
        col2im(s, columns, d_input + block * s.pixels());
    }
}

}  // namespace

#define EXPORT(T, dtype)                                                                           \
    extern "C" void forward_##dtype(const Shape* s, const T* input, const T* weight,               \
                                    const T* bias, T* columns, T* out) {                           \
        forward(*s, input, weight, bias, columns, out);                                            \
    }                                                                                              \
    extern "C" void backward_##dtype(const Shape* s, const T* upstream, const T* input,            \
                                     const T* weight, T* columns, T* d_input, T* d_weight,         \
                                     T* d_bias) {                                                  \
        backward(*s, upstream, input, weight, columns, d_input, d_weight, d_bias);                 \
    }

EXPORT(float, float32)
EXPORT(double, float64)
