#pragma once
#include <stddef.h>

typedef struct _IO_FILE FILE;
extern FILE *stdin, *stdout, *stderr;
#define EOF (-1)
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2

int printf(const char *, ...), fprintf(FILE *, const char *, ...), sprintf(char *, const char *, ...),
    snprintf(char *, size_t, const char *, ...);
int scanf(const char *, ...), fscanf(FILE *, const char *, ...), sscanf(const char *, const char *, ...);
int puts(const char *), fputs(const char *, FILE *), putchar(int), putc(int, FILE *), fputc(int, FILE *);
int getchar(void), getc(FILE *), fgetc(FILE *), ungetc(int, FILE *);
char *fgets(char *, int, FILE *);
size_t fread(void *, size_t, size_t, FILE *), fwrite(const void *, size_t, size_t, FILE *);
FILE *fopen(const char *, const char *);
int fclose(FILE *), fflush(FILE *), feof(FILE *), ferror(FILE *), fseek(FILE *, long, int);
long ftell(FILE *);
void rewind(FILE *), perror(const char *);
