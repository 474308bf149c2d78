//! `examples/ntt.s`: its results under QEMU, and its gain by llvm-mca.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{fugato, output_of};

const NTT: &str = include_str!("../../../../examples/ntt.s");

/// Compares the three layers with their definition. 1753 is a 512th root of 1 modulo Q.
const DRIVER: &str = "
#include <stdint.h>
#include <stdlib.h>
enum { Q = 8380417 };
void ntt_layers(int32_t *, const int32_t *);
int main(void) {
    static const int exponents[] = {128, 64, 192, 32, 160, 96, 224};
    int32_t a[256], roots[16] = {[14] = Q};
    int64_t expected[256];
    for (int k = 0; k < 7; k++) {
        int64_t root = 1;
        for (int i = 0; i < exponents[k]; i++) root = root * 1753 % Q;
        roots[2 * k] = root;
        roots[2 * k + 1] = ((root << 31) + Q / 2) / Q;
    }
    for (int i = 0; i < 256; i++) expected[i] = a[i] = rand() % (2 * Q) - Q;
    for (int half = 128, k = 0; half >= 32; half /= 2)
        for (int start = 0; start < 256; start += 2 * half, k++)
            for (int i = start; i < start + half; i++) {
                int64_t product = expected[i + half] * roots[2 * k] % Q;
                expected[i + half] = expected[i] - product;
                expected[i] += product;
            }
    ntt_layers(a, roots);
    for (int i = 0; i < 256; i++) if ((a[i] - expected[i]) % Q) return 1;
    return 0;
}";

/// What the command prints. It must succeed.
fn output(folder: &Path, line: &str) -> String {
    let mut words = line.split(' ');
    output_of(Command::new(words.next().unwrap()).args(words).current_dir(folder))
}

/// Checks the results of one call, and gives its cycles.
fn cycles_of_call(text: &str) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let (folder, write) =
        (folder.path(), |name, text: &str| fs::write(folder.path().join(name), text).unwrap());
    write("ntt.s", text);
    write("main.c", DRIVER);
    write("place.ld", "SECTIONS { .ntt 0x10000000 : { ntt.o(.text) } } INSERT AFTER .bss;");
    output(folder, "aarch64-linux-gnu-gcc -c ntt.s");
    output(folder, "aarch64-linux-gnu-gcc -O1 -static main.c ntt.o -T place.ld -o main");
    let step = if output(folder, "qemu-aarch64 -h").contains("-one-insn-per-tb") {
        "-one-insn-per-tb"
    } else {
        "-singlestep"
    };
    let log = output(
        folder,
        &format!("qemu-aarch64 {step} -d exec,nochain -dfilter 0x10000000+0x10000 -D /dev/stdout main"),
    );
    let listing =
        output(folder, "llvm-objdump-22 -d --no-show-raw-insn --no-leading-addr --symbolize-operands ntt.o");
    let listing = listing.replace(['<', '>'], "");
    let code = Vec::from_iter(listing.lines().filter(|line| line.starts_with(' ')));
    let address = |line: &str| usize::from_str_radix(line.split('/').nth(1).unwrap(), 16).unwrap();
    write(
        "trace.s",
        &Vec::from_iter(log.lines().map(|line| code[(address(line) - 0x1000_0000) / 4])).join("\n"),
    );
    let report = output(folder, "llvm-mca-22 -mtriple=aarch64 -mcpu=cortex-a55 -iterations=1 trace.s");
    report.lines().find_map(|line| line.strip_prefix("Total Cycles:")).unwrap().trim().parse().unwrap()
}

#[test]
fn the_transform_stays_right_and_a_whole_call_gains() {
    let outcome = fugato(&["optimize", "-", "--target", "cortex-a55"], NTT);
    assert!(
        outcome.stderr.contains("pipelined") && outcome.stderr.ends_with("proven\n"),
        "{}",
        outcome.stderr
    );
    let (before, after) = (cycles_of_call(NTT), cycles_of_call(&outcome.stdout));
    println!("{before} -> {after} cycles");
    assert!(before >= 1.7 * after, "{before} -> {after} cycles");
}
