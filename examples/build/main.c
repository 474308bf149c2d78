#include <stdio.h>

#include "kernels.h"

enum { COUNT = 100 };

int main(void) {
    float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = 1;
    }
    saxpy(COUNT, 2, x, y);
    printf("%.0f\n", dot(COUNT, x, y));
    return 0;
}
