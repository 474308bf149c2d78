// Runs trials from standard input. All numbers are 32-bit words.
// Input: the common image; then for each trial an entry, a count, and as many pairs of index and value to patch.
// Output: for each trial a count, and as many pairs for the words that the stub changed.
enum { READ = 63, WRITE = 64, BLOCK = 1 << 14 };
typedef unsigned word;

long system_call(long a, long b, long c, long number);
void run_stub(unsigned long entry);
__attribute__((section(".image"))) volatile word image[IMAGE_WORDS];

static word common[IMAGE_WORDS], before[IMAGE_WORDS], input[BLOCK], output[BLOCK];
static long taken, available, written;

// Standard input is a file, so reads are of whole words. Gives 0 at its end.
static word get(void) {
  if (taken == available) taken = 0, available = system_call(0, (long)input, sizeof input, READ) / 4;
  return available > 0 ? input[taken++] : 0;
}

static void flush(void) {
  system_call(1, (long)output, written * 4, WRITE);
  written = 0;
}

static void run_trial(word entry) {
  for (int i = 0; i < IMAGE_WORDS; i++) image[i] = before[i] = common[i];
  for (word patches = get(); patches; patches--) {
    word i = get();
    image[i] = before[i] = get();
  }
  run_stub(entry);
  word *count = &output[written++];
  *count = 0;
  for (int i = 0; i < IMAGE_WORDS; i++)
    if (image[i] != before[i]) output[written++] = i, output[written++] = image[i], ++*count;
}

int main(void) {
  for (int i = 0; i < IMAGE_WORDS; i++) common[i] = get();
  // Output is flushed before each new stub, so that it shows which one crashed.
  for (word entry, previous = 0; (entry = get()); previous = entry) {
    if (entry != previous || written > BLOCK - 2 * IMAGE_WORDS - 1) flush();
    run_trial(entry);
  }
  flush();
  return 0;
}
