//! Symbols, functions and data, as ELF assembly.

use std::fmt::Write;

use fugato_ir::{EntityRef, Global, Linkage, Module, Symbol};
use fugato_machine::Machine;

const BYTES_IN_A_LINE: usize = 16;
const FUNCTION_ALIGNMENT: u32 = 16;

/// A name that only this file sees is changed if the assembler could misread it.
pub fn symbol_name(machine: &Machine, module: &Module, symbol: Symbol) -> String {
    let name = module.name_of(symbol);
    let (linkage, suffix) = match symbol {
        Symbol::Function(id) => (module.functions[id].linkage, format!("f{}", id.index())),
        Symbol::Global(id) => (module.globals[id].linkage, format!("g{}", id.index())),
    };
    let belongs = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    let is_plain =
        name.chars().all(belongs) && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    match linkage {
        Linkage::Internal if !is_plain || machine.registers.find(&name.to_ascii_lowercase()).is_some() => {
            format!("_{}.{suffix}", name.replace(|c| !belongs(c), "_"))
        }
        _ if is_plain || name.chars().all(|c| belongs(c) || c.is_alphabetic()) => name.to_owned(),
        _ => format!("{name:?}"),
    }
}

/// The directives and the label that start a function or an object.
fn start_symbol(text: &mut String, name: &str, linkage: Linkage, kind: &str, align: u32) {
    let _ = match linkage {
        Linkage::External => writeln!(text, "\t.globl\t{name}"),
        Linkage::Weak => writeln!(text, "\t.weak\t{name}"),
        Linkage::Internal | Linkage::InlineOnly => Ok(()),
    };
    let _ = writeln!(text, "\t.p2align\t{}\n\t.type\t{name},@{kind}\n{name}:", align.max(1).ilog2());
}

pub fn print_function(text: &mut String, machine: &Machine, name: &str, linkage: Linkage, body: &str) {
    let unwinds = machine.registers.file(machine.abi.stack_pointer.file).dwarf.is_some();
    let [start, end] = if unwinds { ["\t.cfi_startproc\n", "\t.cfi_endproc\n"] } else { ["", ""] };
    start_symbol(text, name, linkage, "function", FUNCTION_ALIGNMENT);
    let _ = writeln!(text, "{start}{body}{end}\t.size\t{name}, .-{name}");
}

pub fn print_global(text: &mut String, machine: &Machine, module: &Module, name: &str, global: &Global) {
    let Some(contents) = global.contents.as_ref().filter(|_| global.linkage != Linkage::InlineOnly) else {
        return;
    };
    let section = match (global.constant, global.relocations.is_empty()) {
        (true, true) => ".rodata,\"a\",@progbits",
        (true, false) => ".data.rel.ro,\"aw\",@progbits",
        (false, true) if contents.iter().all(|&byte| byte == 0) => ".bss,\"aw\",@nobits",
        (false, _) => ".data,\"aw\",@progbits",
    };
    let _ = writeln!(text, "\t.section\t{section}");
    start_symbol(text, name, global.linkage, "object", global.align);
    let (pointer_bytes, mut done) = (u64::from(module.pointer_bits / 8), 0);
    for relocation in &global.relocations {
        print_bytes(text, contents, done..relocation.offset);
        let addend = if relocation.addend == 0 { String::new() } else { format!("{:+}", relocation.addend) };
        let _ = writeln!(
            text,
            "\t.{pointer_bytes}byte\t{}{addend}",
            symbol_name(machine, module, relocation.symbol)
        );
        done = relocation.offset + pointer_bytes;
    }
    print_bytes(text, contents, done..global.size.max(1));
    let _ = writeln!(text, "\t.size\t{name}, {}", global.size);
}

/// A constant that only generated code refers to.
pub fn print_constant(text: &mut String, name: &str, contents: &[u8]) {
    let _ = writeln!(
        text,
        "\t.section\t.rodata,\"a\",@progbits\n\t.p2align\t{}\n{name}:",
        contents.len().ilog2()
    );
    print_bytes(text, contents, 0..contents.len() as u64);
}

/// Bytes beyond the contents are zero.
fn print_bytes(text: &mut String, contents: &[u8], range: std::ops::Range<u64>) {
    let within = |offset: u64| offset.min(contents.len() as u64) as usize;
    let given = &contents[within(range.start)..within(range.end)];
    let given = &given[..given.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    for line in given.chunks(BYTES_IN_A_LINE) {
        let _ = writeln!(text, "\t.byte\t{}", Vec::from_iter(line.iter().map(u8::to_string)).join(", "));
    }
    if let zeros @ 1.. = range.end - range.start - given.len() as u64 {
        let _ = writeln!(text, "\t.zero\t{zeros}");
    }
}
