#include "parameters.h"

kernel void not_finite(PARAMETERS) {
    if (ID) return;
    float zero = f[0], large = zero + 1e30f;
    float infinity = 1 / zero; // nan: `1 / zero` gives inf, with zero = 0.0
    f[1] = infinity + 1;
    f[2] = sqrt(zero - 1); // nan: `sqrt(zero - 1)` gives NaN, with zero - 1 = -1.0
    f[3] = f[2] * 2 + 1;
    f[4] = large * large + zero; // nan: `large * large + zero` gives inf, with large = 1e30
    f[5] /= zero; // nan: `f[5] /= zero` gives inf, with f[5] = 5.5, zero = 0.0
    float4 v = (float4)(1, 2, zero, NAN);
    vstore4(log(v), 2, f); // nan: `log(v)` gives -inf, with v = 0.0
    large *= large; // nan: `large *= large` gives inf, with large = 1e30
    f[6] = large;
}

kernel void undefined(PARAMETERS) {
    if (ID) return;
    int zero = a[0], least = INT_MIN + zero;
    a[1] = n / zero; // undefined-arithmetic: `n / zero` divides by zero, with n = 64, zero = 0
    a[2] %= zero; // undefined-arithmetic: `a[2] %= zero` divides by zero, with a[2] = 2, zero = 0
    a[3] = least / (zero - 1); // undefined-arithmetic: `least / (zero - 1)` overflows, with least = -2147483648, zero - 1 = -1
    vstore2((int2)(4, 6) / (int2)(2, zero), 2, a); // undefined-arithmetic: `(int2)(4, 6) / (int2)(2, zero)` divides by zero
    a[6] = mul24(n << 17, 2); // undefined-arithmetic: `mul24(n << 17, 2)` has an operand outside [-2^23, 2^23), so its result is implementation-defined, with n << 17 = 8388608
    a[7] = mad24(-(n << 17), 2, INT_MAX) + mul24((uint)n << 17, 2u);
}
