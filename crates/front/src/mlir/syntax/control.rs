//! The custom forms of operations that have regions or successors, or define symbols.

use std::rc::Rc;

use super::formats::{format_of, mixed};
use super::{Parser, affine, at_brace, at_value, enclosed_operands, operand, skip_location, value_name};
use crate::mlir::affine::Term;
use crate::mlir::names::REDUCTION_KINDS;
use crate::mlir::tree::{Argument, Attribute, Dictionary, Operation};
use crate::mlir::types::{FunctionType, Type};
use crate::textual::{Cursor, Kind, Result, error};

type Outcome = Result<()>;

fn argument<'t>(cursor: &mut Cursor<'t>) -> Result<Argument<'t>> {
    let name = value_name(cursor)?;
    skip_location(cursor).map(|()| (name, None))
}

fn induction_variables<'t>(cursor: &mut Cursor<'t>) -> Result<Vec<Argument<'t>>> {
    cursor.expect("(")?;
    cursor.list(")", argument)
}

/// `(%name = %initial, ...)`: adds the operands, and returns the arguments.
fn assignments<'t>(cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Result<Vec<Argument<'t>>> {
    cursor.expect("(")?;
    cursor.list(")", |cursor| {
        let name = argument(cursor)?;
        cursor.expect("=")?;
        operation.operands.push(operand(cursor)?);
        Ok(name)
    })
}

fn symbol_name<'t>(cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
    operation.set("sym_name", Attribute::Text(cursor.expect_kind(Kind::Named('@'), "a name")?));
    Ok(())
}

impl<'t> Parser<'t> {
    pub(super) fn custom(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        operation.name = match operation.name {
            "module" => "builtin.module",
            "return" => "func.return",
            "call" => "func.call",
            other => other,
        };
        match operation.name {
            name if let Some(format) = format_of(name) => return self.formatted(format, cursor, operation),
            "builtin.module" => return self.module(cursor, operation),
            "func.func" => return self.function(cursor, operation),
            "memref.global" => self.global(cursor, operation),
            "cf.br" => self.successor(cursor, operation),
            "cf.cond_br" => self.conditional_branch(cursor, operation),
            "cf.switch" => self.switch(cursor, operation),
            "scf.for" => self.counted_loop(cursor, operation),
            "scf.while" => self.while_loop(cursor, operation),
            "scf.parallel" => self.parallel_loop(cursor, operation),
            "scf.forall" => self.forall(cursor, operation),
            "scf.forall.in_parallel" => self.add_region(cursor, operation, Vec::new()),
            "scf.reduce" => self.reduce(cursor, operation),
            "scf.if" => self.formatted("%", cursor, operation).and_then(|()| self.arms(cursor, operation)),
            "scf.index_switch" => self.index_switch(cursor, operation),
            "scf.execute_region" | "memref.alloca_scope" => {
                self.results_and_body(cursor, operation, Vec::new())
            }
            "affine.if" => self
                .formatted("$condition (%) [%]?", cursor, operation)
                .and_then(|()| self.arms(cursor, operation)),
            "affine.for" => self.affine_loop(cursor, operation),
            "affine.parallel" => self.affine_parallel(cursor, operation),
            _ => operation.refuse(),
        }?;
        self.optional_attributes(cursor, operation)
    }

    fn add_region(
        &self,
        cursor: &mut Cursor<'t>,
        operation: &mut Operation<'t>,
        arguments: Vec<Argument<'t>>,
    ) -> Outcome {
        operation.regions.push(self.region(cursor, arguments)?);
        Ok(())
    }

    fn results_and_body(
        &self,
        cursor: &mut Cursor<'t>,
        operation: &mut Operation<'t>,
        arguments: Vec<Argument<'t>>,
    ) -> Outcome {
        operation.result_types = self.optional_results(cursor)?;
        cursor.eat("no_inline");
        self.add_region(cursor, operation, arguments)
    }

    fn keyword_attributes(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        if cursor.eat("attributes") {
            operation.attributes.0.extend(self.dictionary(cursor)?.0);
        }
        Ok(())
    }

    fn module(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        cursor.eat_kind(Kind::Named('@'));
        self.keyword_attributes(cursor, operation)?;
        self.add_region(cursor, operation, Vec::new())
    }

    fn function(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        if ["private", "public", "nested"].iter().any(|visibility| cursor.at(visibility)) {
            operation.set("sym_visibility", Attribute::Text(cursor.advance()));
        }
        symbol_name(cursor, operation)?;
        let mut arguments = Vec::new();
        cursor.expect("(")?;
        let parameters = cursor.list(")", |cursor| {
            if at_value(cursor) {
                arguments.push((cursor.advance(), None));
                cursor.expect(":")?;
            }
            self.type_with_attributes(cursor)
        })?;
        let results = match cursor.eat("->") {
            true if cursor.eat("(") => cursor.list(")", |cursor| self.type_with_attributes(cursor))?,
            true => vec![(self.ty(cursor)?, Attribute::Other)],
            false => Vec::new(),
        };
        let (parameters, of_parameters): (_, Vec<_>) = parameters.into_iter().unzip();
        let (results, of_results): (_, Vec<_>) = results.into_iter().unzip();
        operation.set(
            "function_type",
            Attribute::Type(Type::Function(Rc::new(FunctionType { parameters, results }))),
        );
        operation.set("arg_attrs", Attribute::List(of_parameters.into()));
        operation.set("res_attrs", Attribute::List(of_results.into()));
        self.keyword_attributes(cursor, operation)?;
        operation.regions.push(if at_brace(cursor) { self.region(cursor, arguments)? } else { Vec::new() });
        Ok(())
    }

    fn type_with_attributes(&self, cursor: &mut Cursor<'t>) -> Result<(Type, Attribute<'t>)> {
        let ty = self.ty(cursor)?;
        let attributes = if cursor.at("{") { self.dictionary(cursor)? } else { Dictionary::default() };
        skip_location(cursor).map(|()| (ty, Attribute::Dictionary(Rc::new(attributes))))
    }

    fn global(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        if let Some(visibility) = cursor.eat_kind(Kind::Quoted) {
            operation.set("sym_visibility", Attribute::Text(visibility));
        }
        self.formatted("?constant", cursor, operation)?;
        symbol_name(cursor, operation)?;
        self.formatted(": $type", cursor, operation)?;
        if cursor.eat("=") {
            let value = if cursor.eat("uninitialized") { Attribute::Unit } else { self.attribute(cursor)? };
            operation.set("initial_value", value);
        }
        Ok(())
    }

    /// `^block` or `^block(%a : type)`
    fn successor(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        operation.successors.push(cursor.expect_kind(Kind::Named('^'), "a block")?);
        if cursor.eat("(") { self.formatted("typed )", cursor, operation) } else { Ok(()) }
    }

    fn conditional_branch(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        operation.operands.push(operand(cursor)?);
        if cursor.eat("weights") {
            cursor.skip_group()?;
        }
        (0..2).try_for_each(|_| cursor.expect(",").and_then(|()| self.successor(cursor, operation)))
    }

    fn switch(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        self.formatted("% : same , [ default :", cursor, operation)?;
        self.successor(cursor, operation)?;
        let mut cases = Vec::new();
        while cursor.eat(",") {
            cases.push(cursor.signed()?);
            cursor.expect(":")?;
            self.successor(cursor, operation)?;
        }
        operation.set("case_values", Attribute::integers(cases));
        cursor.expect("]")
    }

    /// `iter_args(...) -> types`, if that follows. Returns the arguments of the body.
    fn carried(
        &self,
        cursor: &mut Cursor<'t>,
        operation: &mut Operation<'t>,
        induction: Argument<'t>,
    ) -> Result<Vec<Argument<'t>>> {
        let mut arguments = vec![induction];
        if cursor.eat("iter_args") {
            arguments.extend(assignments(cursor, operation)?);
            operation.result_types = self.optional_results(cursor)?;
        }
        Ok(arguments)
    }

    fn counted_loop(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        if cursor.eat("unsigned") {
            operation.set("unsignedCmp", Attribute::Unit);
        }
        let induction = argument(cursor)?;
        self.formatted("= % to % step %", cursor, operation)?;
        let mut arguments = self.carried(cursor, operation, induction)?;
        arguments[0].1 = Some(if cursor.eat(":") { self.ty(cursor)? } else { Type::INDEX });
        self.add_region(cursor, operation, arguments)
    }

    fn while_loop(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        let arguments = if cursor.at("(") { assignments(cursor, operation)? } else { Vec::new() };
        self.formatted(": function", cursor, operation)?;
        self.add_region(cursor, operation, arguments)?;
        cursor.expect("do")?;
        self.add_region(cursor, operation, Vec::new())?;
        self.keyword_attributes(cursor, operation)
    }

    fn parallel_loop(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        let arguments = induction_variables(cursor)?;
        self.formatted("= (%) to (%) step (%)", cursor, operation)?;
        if cursor.eat("init") {
            operation.operands.extend(enclosed_operands(cursor, "()")?);
        }
        self.results_and_body(cursor, operation, arguments)
    }

    fn forall(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        let arguments = induction_variables(cursor)?;
        if cursor.eat("in") {
            let ends = mixed(cursor, operation, "()")?;
            operation.set("staticLowerBound", Attribute::integers(vec![0; arguments.len()]));
            operation.set("staticUpperBound", ends);
            operation.set("staticStep", Attribute::integers(vec![1; arguments.len()]));
        } else {
            self.formatted(
                "= (mixed)staticLowerBound to (mixed)staticUpperBound step (mixed)staticStep",
                cursor,
                operation,
            )?;
        }
        operation.require(!cursor.at("shared_outs"), "on tensors is not supported")?;
        self.add_region(cursor, operation, arguments)
    }

    fn reduce(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        if cursor.eat("(") {
            self.formatted("typed )", cursor, operation)?;
        }
        for number in 0..operation.operands.len() {
            if number > 0 {
                cursor.expect(",")?;
            }
            self.add_region(cursor, operation, Vec::new())?;
        }
        Ok(())
    }

    fn arms(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        self.results_and_body(cursor, operation, Vec::new())?;
        operation.regions.push(if cursor.eat("else") {
            self.region(cursor, Vec::new())?
        } else {
            Vec::new()
        });
        Ok(())
    }

    fn index_switch(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        self.formatted("% {}", cursor, operation)?;
        if cursor.eat("->") {
            operation.result_types = self.types_with_commas(cursor)?;
        }
        let mut cases = Vec::new();
        while cursor.eat("case") {
            cases.push(cursor.signed()?);
            self.add_region(cursor, operation, Vec::new())?;
        }
        operation.set("cases", Attribute::integers(cases));
        cursor.expect("default")?;
        operation.regions.insert(0, self.region(cursor, Vec::new())?);
        Ok(())
    }

    fn affine_loop(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        let induction = argument(cursor)?;
        for (before, combiner, name) in [("=", "max", "lowerBoundMap"), ("to", "min", "upperBoundMap")] {
            cursor.expect(before)?;
            cursor.eat(combiner);
            self.affine_bound(cursor, operation, name)?;
        }
        operation.set("step", Attribute::integer(if cursor.eat("step") { cursor.signed()? } else { 1 }));
        let arguments = self.carried(cursor, operation, induction)?;
        self.add_region(cursor, operation, arguments)
    }

    /// A value, a number, or a map with its operands.
    fn affine_bound(
        &self,
        cursor: &mut Cursor<'t>,
        operation: &mut Operation<'t>,
        name: &'static str,
    ) -> Outcome {
        let (values, term) = if at_value(cursor) {
            (vec![operand(cursor)?], Term::Input(0))
        } else if cursor.at("-") || cursor.at_kind(Kind::Number) {
            (Vec::new(), Term::Number(cursor.signed()?))
        } else {
            operation.set(name, self.attribute(cursor)?);
            return self.formatted("(%) [%]?", cursor, operation);
        };
        operation.set(name, Attribute::Map(Rc::new(affine::map_over(&values, vec![vec![term]]))));
        operation.operands.extend(values);
        Ok(())
    }

    fn affine_parallel(&self, cursor: &mut Cursor<'t>, operation: &mut Operation<'t>) -> Outcome {
        let arguments = induction_variables(cursor)?;
        cursor.expect("=")?;
        grouped_bounds(cursor, operation, "max", ["lowerBoundsMap", "lowerBoundsGroups"])?;
        cursor.expect("to")?;
        grouped_bounds(cursor, operation, "min", ["upperBoundsMap", "upperBoundsGroups"])?;
        let steps = if cursor.eat("step") {
            mixed(cursor, operation, "()")?
        } else {
            Attribute::integers(vec![1; arguments.len()])
        };
        operation.set("steps", steps);
        let mut kinds = Vec::new();
        if cursor.eat("reduce") {
            cursor.expect("(")?;
            kinds = cursor.list(")", |cursor| {
                let name = cursor.expect_kind(Kind::Quoted, "the name of a reduction")?;
                let number = REDUCTION_KINDS.iter().position(|&known| known == name.text);
                number.map_or_else(
                    || error(name.span, "there is no such reduction"),
                    |number| Ok(number as i64),
                )
            })?;
        }
        operation.set("reductions", Attribute::integers(kinds));
        self.results_and_body(cursor, operation, arguments)
    }
}

/// `(0, max(%a, %b))`: one map for all expressions, and how many belong to each bound.
fn grouped_bounds<'t>(
    cursor: &mut Cursor<'t>,
    operation: &mut Operation<'t>,
    combiner: &str,
    [map, groups]: [&'static str; 2],
) -> Outcome {
    let mut values = Vec::new();
    cursor.expect("(")?;
    let bounds = cursor.list(")", |cursor| {
        if !cursor.eat(combiner) {
            return Ok(vec![affine::over_values(cursor, &mut values)?]);
        }
        cursor.expect("(")?;
        cursor.list(")", |cursor| affine::over_values(cursor, &mut values))
    })?;
    operation.set(groups, Attribute::integers(bounds.iter().map(|group| group.len() as i64)));
    operation.set(map, Attribute::Map(Rc::new(affine::map_over(&values, bounds.concat()))));
    operation.operands.extend(values);
    Ok(())
}
