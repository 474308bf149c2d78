#pragma once
#define complex _Complex
#define _Complex_I 1.0if
#define I _Complex_I
#define CMPLX(re, im) __builtin_complex((double)(re), (double)(im))
#define CMPLXF(re, im) __builtin_complex((float)(re), (float)(im))

double creal(double complex), cimag(double complex), cabs(double complex), carg(double complex);
float crealf(float complex), cimagf(float complex), cabsf(float complex), cargf(float complex);
double complex conj(double complex), cexp(double complex), clog(double complex), csqrt(double complex),
    csin(double complex), ccos(double complex), cpow(double complex, double complex);
float complex conjf(float complex), cexpf(float complex), clogf(float complex), csqrtf(float complex),
    csinf(float complex), ccosf(float complex), cpowf(float complex, float complex);
