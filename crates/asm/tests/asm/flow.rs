//! Functions, blocks and loops.

use fugato_asm::{Exit, FlowGraph, innermost_loops};
use fugato_machine::Machine;

use crate::{A55, HEXAGON, parse};

fn graph(machine: &Machine, text: &str) -> FlowGraph {
    let module = parse(machine, text);
    FlowGraph::new(&module, &module.functions[0])
}

fn successors(graph: &FlowGraph) -> Vec<Vec<usize>> {
    (0..graph.blocks.len()).map(|block| graph.successors(block).collect()).collect()
}

fn loops(graph: &FlowGraph) -> Vec<Vec<usize>> {
    innermost_loops(graph).into_iter().map(|found| found.blocks).collect()
}

/// The functions that follow the calling convention, by name.
fn conventional(text: &str) -> Vec<String> {
    let functions = parse(&A55, text).functions.into_iter();
    functions.filter(|function| function.follows_abi).map(|function| function.name).collect()
}

#[test]
fn only_a_function_that_callers_cannot_see_into_follows_the_convention() {
    assert_eq!(conventional(".globl f, g\nf: ret\ng: ret"), ["f", "g"]);
    assert_eq!(conventional(".globl f, g\nf: bl g\nret\ng: ret"), ["f"]);
    assert_eq!(conventional(".globl f, g\nf: nop\ng: ret"), ["f"]);
    assert_eq!(conventional(".globl f, g\nf: b 1f\ng: nop\n1: ret"), ["f"]);
    assert_eq!(conventional(".globl f, g\n.variant_pcs g\nf: ret\ng: ret"), ["f"]);
    assert!(conventional("f: ret").is_empty());
}

#[test]
fn a_function_that_computes_with_code_addresses_is_rigid() {
    let is_rigid =
        |body: &str| parse(&A55, &format!("f: {body}\n.L1: nop\nret\n.size f, .-f")).functions[0].is_rigid;
    assert_eq!(["b .+8", "b .L1+4", "adr x0, .", "b 8", "cbz x0, #8"].map(is_rigid), [true; 5]);
    assert!(!is_rigid("b .L1"));
}

#[test]
fn blocks_split_at_branches_and_at_labels_that_are_used() {
    let graph = graph(
        &A55,
        "f: cbz x0, .Lout\n.Ltmp: bl g\n.Lmore: nop\n.Lout: ret\n.section .debug_info\n.quad .Lmore",
    );
    assert_eq!(successors(&graph), [vec![2, 1], vec![2], vec![]]);
    assert_eq!(graph.blocks[2].predecessors, [0, 1]);
}

#[test]
fn each_way_out_is_told_apart() {
    let exit = |body: &str| graph(&A55, &format!("f: {body}")).blocks[0].exits.clone();
    assert_eq!(["ret", "b puts"].map(exit), [[Exit::Return], [Exit::TailCall]]);
    assert_eq!(["br x0", "nop", "b .Lelsewhere"].map(exit), [[Exit::Unknown]; 3]);
}

#[test]
fn only_loops_without_inner_loops_are_innermost() {
    let text = "f: nop\n1: nop\n2: cbz x0, 3f\nnop\n3: cbz x1, 2b\ncbz x2, 1b\n4: cbz x3, 4b\nret";
    assert_eq!(loops(&graph(&A55, text)), [vec![2, 3, 4], vec![6]]);
}

#[test]
fn a_hardware_loop_jumps_to_the_label_that_was_set_up() {
    let text = "f: loop1(.Louter,r1)\n.Louter: loop0(.Linner,r2)\n.Linner: { nop }:endloop0\n{ nop }:endloop1\njumpr r31";
    let graph = graph(&HEXAGON, text);
    assert_eq!(successors(&graph), [vec![1], vec![2], vec![2, 3], vec![1, 4], vec![]]);
    assert_eq!(loops(&graph), [[2]]);
}

#[test]
fn a_hardware_loop_whose_start_is_uncertain_goes_anywhere() {
    for between in ["call g", "if (p0) jump 1f\nloop0(1f,r0)\n1:", "sa0 = r5"] {
        let graph =
            graph(&HEXAGON, &format!("f: loop0(.L1,r1)\n{between}\n.L1: {{ nop }}:endloop0\njumpr r31"));
        assert!(
            loops(&graph).is_empty() && graph.blocks.iter().any(|block| block.exits == [Exit::Unknown]),
            "{between}"
        );
    }
}

#[test]
fn a_caller_in_the_file_counts_under_every_name_of_a_function() {
    let follows_abi = |call: &str| {
        let text = format!(".globl f, _f, g\nf:\n_f: ret\ng: {call}\nret");
        parse(&A55, &text).functions[0].follows_abi
    };
    assert_eq!(["nop", "bl f", "bl _f"].map(follows_abi), [true, false, false]);
}
