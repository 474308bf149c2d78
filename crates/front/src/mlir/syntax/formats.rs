//! The custom forms that a line of directives describes.
//!
//! | Directive | Reads |
//! |---|---|
//! | `%`, `%*`, `,%?` | an operand; any number with commas; perhaps a comma and one more |
//! | `(%)`, `[%]`, `[%]?` | operands in brackets, the last perhaps absent |
//! | `[mixed]name`, `(mixed)name` | numbers and operands, which give the list `name` |
//! | `[affine]` | subscripts, which give the attribute `map` |
//! | `$name`, `<name>`, `?name` | an attribute; a word in angle brackets; perhaps the keyword `name` |
//! | `type`, `types`, `same` | the type of some operand; several; the type of all operands |
//! | `result`, `results`, `all` | the type of a result; several; that of the result and all operands |
//! | `{}` | perhaps a dictionary of attributes |
//! | `:` | the same, with any flags before it, and then a colon |
//!
//! Anything else stands for itself, or is one of the few forms in [`Parser::special`].

use std::rc::Rc;

use super::attributes::words;
use super::{Parser, affine, at_value, enclosed_operands, operand, operands};
use crate::mlir::names::{conversion, is_elementwise, predicates};
use crate::mlir::tree::{Attribute, DYNAMIC, Operation};
use crate::mlir::types::Type;
use crate::textual::{Cursor, Kind, Result, error};

const ROUNDING_MODES: [&str; 5] = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];

pub(super) fn format_of(name: &str) -> Option<&'static str> {
    Some(match name {
        "func.return" | "scf.yield" | "affine.yield" | "scf.reduce.return" | "memref.alloca_scope.return" => {
            "{} typed"
        }
        "func.call" => "$callee (%) : function",
        "ub.poison" | "vector.step" => ": result",
        "cf.assert" => "% , $msg {}",
        "scf.condition" => "(%) {} typed",

        "arith.constant" => "{} $value",
        "arith.cmpi" | "arith.cmpf" => "predicate , %* : same",
        "arith.select" | "math.fpowi" => "%* : types",
        "arith.addui_extended" => "%* : results",
        "arith.mulsi_extended" | "arith.mului_extended" => "%* : same",
        "math.isnan" | "math.isinf" | "math.isfinite" | "math.isnormal" | "math.sincos" => "% : same",
        "math.clampf" => "% to [%] : all",
        _ if conversion(name).is_some() => "% : type to result",
        _ if is_elementwise(name) => "%* : all",

        "affine.apply" | "affine.min" | "affine.max" => "$map (%) [%]? {}",
        "affine.load" => "% [affine] : type",
        "affine.store" => "% , % [affine] : type",
        "affine.vector_load" => "% [affine] : type , result",
        "affine.vector_store" => "% , % [affine] : types",
        "affine.delinearize_index" => "% into (mixed)static_basis : results",
        "affine.linearize_index" => "?disjoint [%] by (mixed)static_basis : result",

        "memref.load" => "% [%] : type",
        "memref.store" => "% , % [%] : type",
        "memref.alloc" | "memref.alloca" => "(%) [%]? : result",
        "memref.dealloc" | "memref.rank" | "memref.dim" => "{} %* : type",
        "memref.get_global" => "$name : result {}",
        "memref.copy" => "%* : type to type",
        "memref.cast" => "% : type to result",
        "memref.subview" => {
            "% [mixed]static_offsets [mixed]static_sizes [mixed]static_strides : type to result"
        }
        "memref.reinterpret_cast" => {
            "% to offset : [mixed]static_offsets , sizes : [mixed]static_sizes , strides : [mixed]static_strides : type to result"
        }
        "memref.collapse_shape" => "% $reassociation : type into result",
        "memref.expand_shape" => {
            "% $reassociation output_shape [mixed]static_output_shape : type into result"
        }
        "memref.transpose" => "% permutation : type to result",
        "memref.view" => "% [%] [%] : type to result",
        "memref.assume_alignment" => "% , alignment : type",
        "memref.distinct_objects" => "%* : types",
        "memref.extract_strided_metadata" | "memref.extract_aligned_pointer_as_index" => {
            "% : type -> results {}"
        }

        "vector.broadcast" | "vector.shape_cast" | "vector.bitcast" | "vector.extract_strided_slice" => {
            "% : type to result"
        }
        "vector.splat" | "vector.from_elements" | "vector.create_mask" => "%* : result",
        "vector.to_elements" => "% : type",
        "vector.constant_mask" => "$mask_dim_sizes : result",
        "vector.extract" => "% [mixed]static_position : result from type",
        "vector.insert" => "% , % [mixed]static_position : type into result",
        "vector.insert_strided_slice" => "%* : type into result",
        "vector.shuffle" => "%* $mask : types",
        "vector.transpose" => "% , $permutation : type to result",
        "vector.interleave" => "%* : type -> result",
        "vector.deinterleave" => "% : type -> twice",
        "vector.reduction" => "<kind> , %* : type into result",
        "vector.multi_reduction" => "<kind> , %* {} $reduction_dims : type to result",
        "vector.outerproduct" => "%* : types",
        "vector.contract" => "traits %* : types into result",
        "vector.load" => "% [%] : type , result",
        "vector.store" => "% , % [%] : types",
        "vector.maskedload" => "% [%] , %* : types into result",
        "vector.maskedstore" => "% [%] , %* : types",
        "vector.gather" => "% [%] [%] , %* : types into result",
        "vector.scatter" => "% [%] [%] , %* : types",
        "vector.transfer_read" => "% [%] , %* : type , result",
        "vector.transfer_write" => "% , % [%] ,%? : types",
        _ => return None,
    })
}

/// `[1, %n]`: a list with [`DYNAMIC`] for each operand, which is added to the operation's.
pub(super) fn mixed<'t>(
    cursor: &mut Cursor<'t>,
    operation: &mut Operation<'t>,
    brackets: &str,
) -> Result<Attribute<'t>> {
    cursor.expect(&brackets[..1])?;
    let numbers = cursor.list(&brackets[1..], |cursor| {
        if !at_value(cursor) {
            return cursor.signed();
        }
        operation.operands.push(operand(cursor)?);
        Ok(DYNAMIC)
    });
    numbers.map(Attribute::integers)
}

impl<'t> Parser<'t> {
    pub(super) fn formatted(
        &self,
        format: &'static str,
        cursor: &mut Cursor<'t>,
        operation: &mut Operation<'t>,
    ) -> Result<()> {
        format.split(' ').try_for_each(|directive| self.directive(directive, cursor, operation))
    }

    fn directive(
        &self,
        directive: &'static str,
        cursor: &mut Cursor<'t>,
        operation: &mut Operation<'t>,
    ) -> Result<()> {
        let (name, attribute) = match directive {
            _ if let Some(name) = directive.strip_prefix('$') => (name, self.attribute(cursor)?),
            _ if let Some(name) = directive.strip_prefix("[mixed]") => {
                (name, mixed(cursor, operation, "[]")?)
            }
            _ if let Some(name) = directive.strip_prefix("(mixed)") => {
                (name, mixed(cursor, operation, "()")?)
            }
            _ if let Some(name) = directive.strip_prefix('?') => {
                operation.attributes.0.extend(cursor.eat(name).then_some((name, Attribute::Unit)));
                return Ok(());
            }
            "<kind>" if cursor.at("<") => ("kind", words(cursor)?),
            "<kind>" => ("kind", self.attribute(cursor)?),
            "type" | "types" | "same" | "result" | "results" | "all" => {
                return self.type_directive(directive, cursor, operation);
            }
            _ if directive.contains('%') => return operand_directive(directive, cursor, operation),
            _ => return self.special(directive, cursor, operation),
        };
        operation.set(name, attribute);
        Ok(())
    }

    fn type_directive(
        &self,
        directive: &str,
        cursor: &mut Cursor<'t>,
        operation: &mut Operation<'t>,
    ) -> Result<()> {
        let first = cursor.span();
        let types = if matches!(directive, "types" | "results") {
            self.types_with_commas(cursor)?
        } else {
            vec![self.ty(cursor)?]
        };
        if matches!(directive, "same" | "all") {
            operation.operands.iter_mut().for_each(|operand| operand.ty = Some(types[0].clone()));
        }
        match directive {
            "type" | "types" => {
                operation.mentioned_types.extend(types.into_iter().map(|ty| (ty, cursor.since(first))))
            }
            "same" => {}
            _ => operation.result_types.extend(types),
        }
        Ok(())
    }

    fn special(
        &self,
        directive: &'static str,
        cursor: &mut Cursor<'t>,
        operation: &mut Operation<'t>,
    ) -> Result<()> {
        match directive {
            "{}" => self.optional_attributes(cursor, operation)?,
            ":" => {
                flags(cursor, operation)?;
                self.optional_attributes(cursor, operation)?;
                cursor.expect(":")?;
            }
            "typed" => operation.operands.extend(self.typed_operands(cursor)?),
            "twice" => operation.result_types = vec![self.ty(cursor)?; 2],
            "function" => self.functional_type(cursor, operation)?,
            "[affine]" => {
                let mut values = Vec::new();
                cursor.expect("[")?;
                let results = cursor.list("]", |cursor| affine::over_values(cursor, &mut values))?;
                operation.set("map", Attribute::Map(Rc::new(affine::map_over(&values, results))));
                operation.operands.extend(values);
            }
            "permutation" => operation.set(directive, Attribute::Map(Rc::new(affine::bare_map(cursor)?))),
            "alignment" => operation.set(directive, Attribute::integer(cursor.signed()?)),
            "predicate" => operation.set(directive, predicate(cursor, operation.name == "arith.cmpf")?),
            "traits" => match self.attribute(cursor)? {
                Attribute::Dictionary(traits) => operation.attributes.0.extend(traits.0.iter().cloned()),
                _ => return operation.fail("starts with a dictionary of attributes"),
            },
            literal => cursor.expect(literal)?,
        }
        Ok(())
    }

    /// `-> type` or `-> (types)`, if that follows.
    pub(super) fn optional_results(&self, cursor: &mut Cursor<'t>) -> Result<Vec<Type>> {
        if cursor.eat("->") { self.result_types(cursor) } else { Ok(Vec::new()) }
    }
}

fn operand_directive<'t>(
    directive: &str,
    cursor: &mut Cursor<'t>,
    operation: &mut Operation<'t>,
) -> Result<()> {
    operation.operands.extend(match directive {
        "%*" => operands(cursor)?,
        "(%)" => enclosed_operands(cursor, "()")?,
        "[%]?" if !cursor.at("[") => Vec::new(),
        "[%]" | "[%]?" => enclosed_operands(cursor, "[]")?,
        ",%?" if !cursor.eat(",") => Vec::new(),
        _ => vec![operand(cursor)?],
    });
    Ok(())
}

fn predicate<'t>(cursor: &mut Cursor<'t>, is_float: bool) -> Result<Attribute<'t>> {
    let name =
        cursor.eat_kind(Kind::Quoted).map_or_else(|| cursor.expect_kind(Kind::Word, "a comparison"), Ok)?;
    match predicates(is_float).iter().position(|&known| known == name.text) {
        Some(number) => Ok(Attribute::integer(number as i64)),
        None => error(name.span, format!("there is no comparison `{}`", name.text)),
    }
}

fn flags<'t>(cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Result<()> {
    while let Some(word) = cursor.eat_kind(Kind::Word) {
        match word.text {
            "overflow" => operation.set("overflowFlags", words(cursor)?),
            "fastmath" => operation.set("fastmath", words(cursor)?),
            "exact" => operation.set("isExact", Attribute::Unit),
            "nneg" => {}
            mode if let Some(number) = ROUNDING_MODES.iter().position(|&known| known == mode) => {
                operation.set("roundingmode", Attribute::integer(number as i64));
            }
            other => return error(word.span, format!("expected `:`, found `{other}`")),
        }
    }
    Ok(())
}
