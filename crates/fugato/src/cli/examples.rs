//! The examples at the end of each `--help`.

pub const PROGRAM: &str = "\
Examples:
  fugato compile saxpy.c --target hexagon-v67 -o saxpy.s --report saxpy.html
  fugato optimize fir.s --target cortex-a55 -o fast.s
  fugato run fast.s --compare fir.s --target cortex-a55 --call 'fir(256, i16[300], i16[256])'
  fugato superloop nests.c -o fast.c";

pub const CC: &str = "\
Examples:
  make CC='fugato cc -- clang' CFLAGS='-O2 --target=aarch64-linux-gnu -mcpu=cortex-a55'";

pub const CHECK: &str = "\
Examples:
  fugato check before.s after.s --target cortex-a55
  fugato check by-hand.s --target hexagon-v67";

pub const COMPILE: &str = "\
Examples:
  fugato compile saxpy.c --target cortex-a55 -ffast-math -o saxpy.s --header saxpy.h
  fugato compile filters.c --target kv3-2 --function fir --max-growth 3 --advice all
  fugato compile conv.mlir --target hexagon-v67-hvx --bare-pointers --report conv.html";

pub const COMPLETIONS: &str = "\
Examples:
  source <(fugato completions bash)
  fugato completions fish > ~/.config/fish/completions/fugato.fish";

pub const OPTIMIZE: &str = "\
Examples:
  fugato optimize saxpy.s --target cortex-a55 -o fast.s --report saxpy.html
  fugato optimize codec.S --target hexagon-v67 --function idct --max-growth 50% -o fast.S";

pub const RUN: &str = "\
Examples:
  fugato run dot.c --target cortex-a55 --call 'dot(100, f32[100], f32[100])'
  fugato run dot.s --target cortex-a55 --call 'dot(8, f32[8], f32[8]) -> f32' --trace
  fugato run dot.s --compare fast.s --target cortex-a55 --call 'dot(100, f32[100], f32[100]) -> f32'";

pub const SCHEDULE: &str = "\
Examples:
  fugato schedule problems.jsonl --effort max -o answers.jsonl";

pub const SUPERLOOP: &str = "\
Examples:
  fugato superloop gemm.c -o fast.c --report gemm.html
  fugato superloop gemm.c -I include -DN=2000 --method superloop --dump all";

pub const TARGETS: &str = "\
Examples:
  fugato targets
  fugato targets --check my-core.toml";
