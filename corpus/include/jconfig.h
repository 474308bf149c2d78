/* The choices that mozjpeg's own build would write here. */
#define JPEG_LIB_VERSION 80
#define BITS_IN_JSAMPLE 8
