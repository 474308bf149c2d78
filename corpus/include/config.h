/* The choices that rav1e's own build would write here. */
#define PRIVATE_PREFIX rav1e_
#define ARCH_AARCH64 1
#define ARCH_ARM 0
#define HAVE_ASM 1
