#pragma once
#include <stdint.h>
#include <stddef.h>

typedef __PTRDIFF_TYPE__ ssize_t;
typedef __INT64_TYPE__ off_t, time_t, suseconds_t;
typedef long clock_t;
typedef int pid_t, clockid_t;
