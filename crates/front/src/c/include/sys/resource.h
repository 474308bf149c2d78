#pragma once
#include <sys/time.h>

#define PRIO_PROCESS 0
int getpriority(int, unsigned), setpriority(int, unsigned, int);
