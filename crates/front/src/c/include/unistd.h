#pragma once
#include <sys/types.h>

#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2

ssize_t read(int, void *, size_t), write(int, const void *, size_t);
int close(int), usleep(unsigned);
unsigned sleep(unsigned);
pid_t getpid(void);
_Noreturn void _exit(int);
