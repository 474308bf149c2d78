//! C prototypes for what a module defines.

use std::collections::BTreeSet;

use fugato_ir::{Function, Linkage, Module, Parameter, Passing, Type};

/// A header for C and C++ that declares the external functions of a module, or only the `selected` ones if there are any.
///
/// ```
/// use fugato::{Machine, SourceFile, SourceOptions};
///
/// let file = SourceFile { name: "first.c".into(), text: "float first(const float *x) { return *x; }".into() };
/// let module = fugato::translate(&file, &Machine::builtin("cortex-a55").unwrap(), &SourceOptions::default()).unwrap();
/// assert!(fugato::header(&module, &Default::default()).contains("float first(const float *x);"));
/// ```
pub fn header(module: &Module, selected: &BTreeSet<String>) -> String {
    let is_declared = |function: &&Function| match selected.is_empty() {
        true => function.body.is_some() && matches!(function.linkage, Linkage::External | Linkage::Weak),
        false => selected.contains(&function.name),
    };
    let functions = || module.functions.values().filter(is_declared);
    let tags = BTreeSet::from_iter(functions().flat_map(|function| &function.spelling.tags));
    let declarations =
        String::from_iter(tags.iter().map(|tag| format!("{tag};\n")).chain(functions().map(declaration)));
    format!(
        "/* Written by fugato. */\n#pragma once\n\n#include <stdbool.h>\n#include <stdint.h>\n\n\
         #ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{declarations}\n#ifdef __cplusplus\n}}\n#endif\n"
    )
}

fn declaration(function: &Function) -> String {
    let is_identifier =
        function.name.chars().all(|character| character.is_alphanumeric() || character == '_')
            && !function.name.starts_with(|first: char| first.is_ascii_digit());
    let prototype = function.spelling.prototype.clone().or_else(|| from_signature(function));
    match prototype.filter(|_| is_identifier) {
        // C++ has no arrays of variable length.
        Some(prototype) if prototype.contains("[*]") => {
            format!("#ifndef __cplusplus\n{prototype};\n#endif\n")
        }
        Some(prototype) => format!("{prototype};\n"),
        None => format!(
            "/* C cannot declare {} without the source's own types. */\n",
            function.name.replace("*/", "* /")
        ),
    }
}

/// For MLIR and LLVM IR, whose pointers have no types and whose integers have no signs.
fn from_signature(function: &Function) -> Option<String> {
    let signature = &function.signature;
    let result = match &signature.results[..] {
        [] => "void".to_owned(),
        [result] => c_type(result)?,
        _ => return None,
    };
    let mut parameters = signature.parameters.iter().map(c_type).collect::<Option<Vec<_>>>()?;
    parameters.extend(signature.variadic_after.map(|_| "...".to_owned()));
    let list = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    Some(format!("{result} {}({list})", function.name))
}

fn c_type(Parameter { ty, passing, .. }: &Parameter) -> Option<String> {
    let sign = match passing {
        Passing::Aggregate(_) | Passing::AggregateResult(_) => return None,
        Passing::ZeroExtend => "u",
        Passing::Plain | Passing::SignExtend => "",
    };
    let names = [
        (Type::POINTER, "void *"),
        (Type::BOOL, "bool"),
        (Type::F16, "_Float16"),
        (Type::F32, "float"),
        (Type::F64, "double"),
    ];
    let bits = ty.lane_bits(0);
    let lane = match names.iter().find(|(own, _)| *own == ty.lane()) {
        Some((_, name)) => (*name).to_owned(),
        None => [8, 16, 32, 64].contains(&bits).then(|| format!("{sign}int{bits}_t"))?,
    };
    match ty.is_vector() {
        true => (bits >= 8 && ty.lanes.is_power_of_two())
            .then(|| format!("{lane} __attribute__((vector_size({})))", ty.lanes * bits / 8)),
        false => Some(lane),
    }
}
