//! Bundles that have no brackets, but a mark at their end.

use fugato_asm::{Module, print_bundle};
use fugato_machine::Machine;

use crate::parse;

fn core(stands_alone: bool) -> Machine {
    let description = format!(
        r###"format = 1
        name = "ended"
        files = [{{ name = "r", count = 8, bits = 32 }}]
        classes = [{{ name = "r", file = "r", spelling = "$r{{0}}" }}]
        memory = {{ address_bits = 32, aligned = true, granule = 4 }}
        resources = {{ issue = 4 }}
        timings = {{ alu = {{ uses = "issue" }} }}
        instructions = [{{ syntax = "mov <d:r> = <a:r>", meaning = "d = a", timing = "alu" }}]
        [syntax]
        comment = "##"
        other_comments = ["//"]
        separator = ";"
        bundle_end = ";;"
        bundle_end_stands_alone = {stands_alone}
        local_prefix = ".L"
        word_bytes = 4
        [abi]
        stack_pointer = "$r7"
        stack_alignment = 8
        link = "$r6"
        integer_arguments = "$r0..$r1"
        integer_results = "$r0"
        callee_saved = "$r5"
        "###
    );
    Machine::from_description(&description).unwrap()
}

fn sizes(module: &Module) -> Vec<usize> {
    module.statements.iter().filter_map(|statement| Some(statement.bundle()?.instructions.len())).collect()
}

const TEXT: &str =
    "f: mov $r0 = $r1 ; mov $r1 = $r0 ;; // swap\r\n.loc 1 2\r\nmov $r2 = $r3\r\n ;; ## end\r\n;;\r\n";

#[test]
fn an_end_after_an_instruction_counts_only_where_the_description_says_so() {
    assert_eq!(sizes(&parse(&core(false), TEXT)), [2, 1]);
    assert_eq!(sizes(&parse(&core(true), TEXT)), [3]);
}

#[test]
fn a_printed_bundle_reads_back() {
    let machine = core(true);
    let members = ["mov $r0 = $r1", "mov $r1 = $r0"].map(|line| machine.parse(line).unwrap());
    let text = print_bundle(&machine, &members, "\n");
    assert_eq!(text, "mov $r0 = $r1\n\tmov $r1 = $r0\n\t;;");
    assert_eq!(parse(&machine, &text).statements[0].bundle().unwrap().instructions, members);
}

#[test]
fn a_missing_end_is_an_error() {
    let machine = core(true);
    let mistake = |text| Module::parse(text, &machine).unwrap_err().message;
    assert_eq!(mistake("mov $r0 = $r1 ;;\n"), "this bundle has no `;;` on a line of its own");
    assert_eq!(mistake("mov $r0 = $r9\n;;\n"), "there is no register `$r9`");
}
