//! `--function`, `--max-growth` and `--header`.

use std::fs;
use std::process::Command;

use super::compile::compiled;
use super::{fugato, output_of, with_remarks};

const TWO: &str = "int twice(int x) { return 2 * x; }
void first(int n, int *restrict a, const int *restrict b) { for (int i = 0; i < n; i++) a[i] = twice(b[i]) * b[i] + 3; }
void add(int n, float *restrict a, const float *restrict b) { for (int i = 0; i < n; i++) a[i] += b[i] * b[i]; }";
const UNSCHEDULED: [&str; 2] = ["--disable", "pipeline,ir-vectorize,ir-jam"];

fn function<'a>(assembly: &'a str, name: &str) -> &'a str {
    let body = assembly.split_once(&format!("\n{name}:\n")).unwrap().1;
    body.split_once("\t.size").unwrap().0
}

fn instructions(assembly: &str, name: &str) -> usize {
    function(assembly, name)
        .lines()
        .filter(|line| line.strip_prefix('\t').is_some_and(|it| it.starts_with(char::is_alphabetic)))
        .count()
}

#[test]
fn only_the_named_function_is_compiled() {
    let (assembly, loops) = compiled("cortex-a55", &["--function", "first"], TWO);
    assert!(assembly.contains("first:") && !assembly.contains("add:") && !assembly.contains("twice:"));
    assert!(loops.iter().all(|remark| remark["function"] == "first"));
}

#[test]
fn other_functions_of_assembly_stay_byte_for_byte() {
    for core in ["cortex-a55", "shave"] {
        let input = compiled(core, &[&UNSCHEDULED[..], &["--disable", "schedule,fill"]].concat(), TWO).0;
        let (output, loops) = with_remarks(&["optimize", "-", "--target", core, "--function", "add"], &input);
        assert_eq!(function(&output, "first"), function(&input, "first"), "{core}");
        assert!(loops.len() == 1 && loops[0]["status"] == "pipelined", "{core}: {loops:?}");
    }
}

#[test]
fn an_unknown_function_gets_a_suggestion() {
    let assembly = compiled("cortex-a55", &UNSCHEDULED, TWO).0;
    for (command, input) in [("compile", TWO), ("optimize", &assembly)] {
        let outcome = fugato(&[command, "-", "--target", "cortex-a55", "--function", "frist"], input);
        assert!(outcome.status == 1 && outcome.stderr.contains("did you mean `first`?"), "{outcome:?}");
    }
    assert!(fugato(&["superloop", "-", "--function", "frist"], TWO).stderr.contains("`frist`"));
}

#[test]
fn growth_is_bounded_and_more_room_is_never_slower() {
    let plain = compiled("cortex-a55", &UNSCHEDULED, TWO).0;
    let mut cycles = Vec::new();
    for (growth, factor) in [("0%", 1), ("3", 3), ("1100%", 12)] {
        let optimized =
            with_remarks(&["optimize", "-", "--target", "cortex-a55", "--max-growth", growth], &plain).0;
        for output in [&optimized, &compiled("cortex-a55", &["--max-growth", growth], TWO).0] {
            assert!(
                instructions(output, "add") <= factor * instructions(&plain, "add"),
                "{growth}: {output}"
            );
        }
        let ran = fugato(
            &["run", "-", "--target", "cortex-a55", "--json", "--call", "add(400, f32[400], f32[400])"],
            optimized,
        );
        cycles.push(
            serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["cycles"].as_u64().unwrap(),
        );
    }
    assert!(cycles[0] > cycles[1] && cycles[1] >= cycles[2], "{cycles:?}");
    assert_eq!(fugato(&["compile", "-", "--target", "st231", "--max-growth", "0.5"], TWO).status, 2);
}

#[test]
fn the_header_agrees_with_the_source_in_c_and_compiles_as_cpp() {
    let source = "#include <stdbool.h>\n#include <stdint.h>
        struct point { int x, y; };
        typedef float four __attribute__((vector_size(16)));
        static int hidden(int x) { return x; }
        bool inside(const struct point *restrict p, uint8_t limit) { return hidden(p->x) < limit; }
        double corner(int n, double a[n][n]) { return a[n - 1][0]; }
        four doubled(four v, int (*const pick)(int), long rows[][3]) { return v + v; }
        void nothing(void) {}\n";
    let folder = tempfile::tempdir().unwrap();
    let header = folder.path().join("kernels.h");
    compiled("cortex-a55", &["--header", header.to_str().unwrap()], source);
    let text = fs::read_to_string(&header).unwrap();
    assert!(
        text.contains("bool inside(const struct point *__restrict p, unsigned char limit);")
            && !text.contains("hidden"),
        "{text}"
    );
    for (name, rest) in [("both.c", source), ("alone.cpp", "")] {
        fs::write(folder.path().join(name), format!("#include \"kernels.h\"\n{rest}")).unwrap();
        let options = ["--target=aarch64-linux-gnu", "-ffreestanding", "-fsyntax-only", "-Werror", name];
        output_of(Command::new("clang-22").args(options).current_dir(folder.path()));
    }
    compiled(
        "cortex-a55",
        &["-x", "llvm", "--header", header.to_str().unwrap()],
        "define zeroext i8 @f(ptr %p, double %d) {\n ret i8 1\n}",
    );
    assert!(fs::read_to_string(&header).unwrap().contains("uint8_t f(void *, double);"));
}
