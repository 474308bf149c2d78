/* The choices that mozjpeg's own build would write here. */
#define INLINE inline __attribute__((always_inline))
#define THREAD_LOCAL __thread
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define FALLTHROUGH
