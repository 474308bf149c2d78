#pragma once
typedef __INT8_TYPE__ int8_t, int_least8_t;
typedef __UINT8_TYPE__ uint8_t, uint_least8_t;
typedef __INT16_TYPE__ int16_t, int_least16_t;
typedef __UINT16_TYPE__ uint16_t, uint_least16_t;
typedef __INT32_TYPE__ int32_t, int_least32_t;
typedef __UINT32_TYPE__ uint32_t, uint_least32_t;
typedef __INT64_TYPE__ int64_t, int_least64_t;
typedef __UINT64_TYPE__ uint64_t, uint_least64_t;
typedef __INTPTR_TYPE__ intptr_t, int_fast16_t, int_fast32_t;
typedef __UINTPTR_TYPE__ uintptr_t, uint_fast16_t, uint_fast32_t;
typedef __INTMAX_TYPE__ intmax_t, int_fast64_t;
typedef __UINTMAX_TYPE__ uintmax_t, uint_fast64_t;
typedef int8_t int_fast8_t;
typedef uint8_t uint_fast8_t;

#define INT8_C(n) n
#define INT16_C(n) n
#define INT32_C(n) n
#define UINT8_C(n) n
#define UINT16_C(n) n
#define UINT32_C(n) n##U
#if __SIZEOF_LONG__ == 8
#define INT64_C(n) n##L
#define UINT64_C(n) n##UL
#else
#define INT64_C(n) n##LL
#define UINT64_C(n) n##ULL
#endif
#define INTMAX_C(n) INT64_C(n)
#define UINTMAX_C(n) UINT64_C(n)

#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX INT64_C(9223372036854775807)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX UINT64_C(18446744073709551615)
#if __SIZEOF_POINTER__ == 8
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#else
#define INTPTR_MAX INT32_MAX
#define UINTPTR_MAX UINT32_MAX
#endif
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define PTRDIFF_MAX INTPTR_MAX
#define SIZE_MAX UINTPTR_MAX
#define INT_LEAST8_MAX INT8_MAX
#define INT_FAST8_MAX INT8_MAX
#define UINT_LEAST8_MAX UINT8_MAX
#define UINT_FAST8_MAX UINT8_MAX
#define INT_LEAST16_MAX INT16_MAX
#define INT_FAST16_MAX INTPTR_MAX
#define UINT_LEAST16_MAX UINT16_MAX
#define UINT_FAST16_MAX UINTPTR_MAX
#define INT_LEAST32_MAX INT32_MAX
#define INT_FAST32_MAX INTPTR_MAX
#define UINT_LEAST32_MAX UINT32_MAX
#define UINT_FAST32_MAX UINTPTR_MAX
#define INT_LEAST64_MAX INT64_MAX
#define INT_FAST64_MAX INT64_MAX
#define UINT_LEAST64_MAX UINT64_MAX
#define UINT_FAST64_MAX UINT64_MAX

#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define INTPTR_MIN (-INTPTR_MAX - 1)
#define INTMAX_MIN (-INTMAX_MAX - 1)
#define PTRDIFF_MIN (-PTRDIFF_MAX - 1)
#define INT_LEAST8_MIN (-INT_LEAST8_MAX - 1)
#define INT_LEAST16_MIN (-INT_LEAST16_MAX - 1)
#define INT_LEAST32_MIN (-INT_LEAST32_MAX - 1)
#define INT_LEAST64_MIN (-INT_LEAST64_MAX - 1)
#define INT_FAST8_MIN (-INT_FAST8_MAX - 1)
#define INT_FAST16_MIN (-INT_FAST16_MAX - 1)
#define INT_FAST32_MIN (-INT_FAST32_MAX - 1)
#define INT_FAST64_MIN (-INT_FAST64_MAX - 1)
