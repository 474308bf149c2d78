//! Vectors to and from memory, row by row. A row that is contiguous and wholly there is one access; any
//! other is accessed lane by lane.

use fugato_ir::{self as ir, Access, BinaryOp, Builder, OpKind, Predicate, Value};

use super::affine::exact;
use super::memref::Descriptor;
use super::rearrange::points;
use super::vector::lanes_below;
use super::{Body, Inputs, Typed, require_type};
use crate::mlir::tree::Operation;
use crate::mlir::types::{Element, Type};
use crate::textual::{Result, expand};

/// One row of a vector in memory.
struct Row<'d> {
    memref: &'d Descriptor,
    /// Those of its first lane.
    indices: Vec<Value>,
    /// The dimension of the memref that it runs along: none if all lanes are one element.
    along: Option<usize>,
    ty: ir::Type,
    /// How many lanes are inside the memref, unless all are known to be.
    room: Option<Value>,
    mask: Option<Value>,
}

impl Row<'_> {
    fn lane_address(&self, builder: &mut Builder, lane: u32) -> Value {
        let mut indices = self.indices.clone();
        if let Some(along) = self.along {
            let step = builder.index(lane.into());
            indices[along] = exact(builder, BinaryOp::Add, indices[along], step);
        }
        self.memref.address(builder, &indices)
    }

    fn is_contiguous(&self) -> bool {
        let is_packed = self.ty.lane_bits(0) as i64 == 8 * self.memref.element_size;
        self.ty == self.memref.element
            || (is_packed && self.along.is_some_and(|along| self.memref.ty.strides[along] == Some(1)))
    }

    /// Loads the row over `data`, or stores `data`.
    fn transfer(&self, builder: &mut Builder, data: Value, stores: bool) -> Vec<Value> {
        let Some(room) = self.room.filter(|_| self.mask.is_none()) else {
            return if self.mask.is_some() {
                self.some_lanes(builder, data, stores)
            } else {
                self.all_lanes(builder, data, stores)
            };
        };
        let is_whole = expand::compare_with(builder, Predicate::SGe, room, self.ty.lanes.into());
        let choice = builder.if_else(is_whole, &Vec::from_iter((!stores).then_some(self.ty)));
        for (arm, transfer) in [Self::all_lanes, Self::some_lanes].into_iter().enumerate() {
            builder.within(choice, arm, |builder| {
                let loaded = transfer(self, builder, data, stores);
                builder.end(OpKind::Yield, &loaded);
            });
        }
        builder.results(choice)
    }

    fn all_lanes(&self, builder: &mut Builder, data: Value, stores: bool) -> Vec<Value> {
        let (pieces, ty) = if self.is_contiguous() { (1, self.ty) } else { (self.ty.lanes, self.ty.lane()) };
        let mut loaded = Vec::new();
        for piece in 0..pieces {
            let address = self.lane_address(builder, piece);
            if stores {
                let value = if pieces == 1 { data } else { expand::lane(builder, data, piece) };
                builder.store(address, value, self.memref.access);
            } else {
                loaded.push(builder.load(ty, address, self.memref.access));
            }
        }
        Vec::from_iter((!stores).then(|| expand::from_lanes(builder, &loaded)))
    }

    fn some_lanes(&self, builder: &mut Builder, data: Value, stores: bool) -> Vec<Value> {
        let inside = self.room.map(|room| lanes_below(builder, room, self.ty.lanes));
        let enabled = inside
            .into_iter()
            .chain(self.mask)
            .reduce(|first, second| expand::plain(builder, BinaryOp::And, first, second));
        let enabled = enabled.expect("something limits the lanes");
        masked(builder, enabled, data, stores, self.memref.access, |builder, lane| {
            self.lane_address(builder, lane)
        })
    }
}

fn masked(
    builder: &mut Builder,
    enabled: Value,
    data: Value,
    stores: bool,
    access: Access,
    address_of: impl Fn(&mut Builder, u32) -> Value,
) -> Vec<Value> {
    if !stores {
        return vec![expand::masked_load(builder, enabled, data, access, address_of)];
    }
    expand::masked_store(builder, enabled, data, access, address_of);
    Vec::new()
}

/// For each dimension of a vector, the dimension of the memref that it runs along and whether it may leave it.
fn mapping(
    operation: &Operation,
    vector_rank: usize,
    memref_rank: usize,
) -> Result<Vec<(Option<usize>, bool)>> {
    let along: Vec<Option<usize>> = match operation.attributes.has("permutation_map") {
        true => operation.attribute("permutation_map", |map| {
            map.as_map().filter(|map| map.inputs == memref_rank)?.projection()
        })?,
        false => (memref_rank.saturating_sub(vector_rank)..memref_rank).map(Some).collect(),
    };
    operation.require(along.len() == vector_rank, "has a vector of the wrong rank")?;
    let in_bounds =
        if operation.attributes.has("in_bounds") { operation.integers("in_bounds")? } else { Vec::new() };
    let may_leave = |dimension: usize| {
        operation.name.starts_with("vector.transfer") && in_bounds.get(dimension) != Some(&1)
    };
    Ok(along.into_iter().enumerate().map(|(dimension, along)| (along, may_leave(dimension))).collect())
}

fn mask_type(vector: &Type) -> Type {
    vector.with_element(Element::Of(ir::Type::BOOL))
}

impl Body<'_, '_> {
    pub fn transfer(&mut self, name: &str, operation: &Operation, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        let stores = matches!(name, "store" | "transfer_write");
        let stored = stores.then(|| inputs.numeric()).transpose()?;
        let memref = self.descriptor(inputs)?;
        let indices = self.subscripts(&memref, inputs)?;
        let ty = stored.as_ref().map_or_else(|| operation.result_type(), |stored| Ok(&stored.ty))?.clone();
        // In a memref of vectors, the vector is one element.
        let shape = if ty == memref.ty.element { &[] } else { ty.shape() };
        operation.require(
            ty == memref.ty.element || ty.element().map(Type::Scalar).as_ref() == Some(&memref.ty.element),
            "takes a memref of the vector's elements",
        )?;
        let rows = self.unit.parts(&ty, operation.span)?;
        let data = match stored {
            Some(stored) => stored.parts,
            None if name == "load" => rows.iter().map(|&row| self.flow.undefined(row)).collect(),
            None => {
                let padding = inputs.of_type(&memref.ty.element)?.parts[0];
                vec![expand::splat(&mut self.flow, padding, rows[0].lanes); rows.len()]
            }
        };
        let mapping = mapping(operation, shape.len(), memref.ty.rank())?;
        let mask = inputs.optional();
        if let Some(mask) = &mask {
            operation.require(
                mapping.is_sorted_by_key(|pair| pair.0)
                    && shape == ty.shape()
                    && mapping.iter().all(|pair| pair.0.is_some()),
                "with a mask and a permutation is not supported",
            )?;
            require_type(&mask.ty, &mask_type(&ty), operation.span)?;
        }
        let mut parts = Vec::new();
        for (number, point) in points(&shape[..shape.len().saturating_sub(1)]).enumerate() {
            let mask = mask.as_ref().map(|mask| mask.parts[number]);
            let row = self.place_row(
                Row { memref: &memref, indices: indices.clone(), along: None, ty: rows[0], room: None, mask },
                &mapping,
                &point,
            );
            parts.extend(row.transfer(&mut self.flow, data[number], stores));
        }
        Ok(Vec::from_iter((!stores).then_some(Typed { ty, parts })))
    }

    /// Moves `row` from the vector's corner to `point` of its outer dimensions.
    fn place_row<'d>(
        &mut self,
        mut row: Row<'d>,
        mapping: &[(Option<usize>, bool)],
        point: &[u32],
    ) -> Row<'d> {
        let builder = &mut *self.flow;
        for (dimension, &(along, may_leave)) in mapping.iter().enumerate() {
            row.along = along;
            let Some(along) = along else { continue };
            let step = builder.index(point.get(dimension).map_or(0, |&index| index.into()));
            row.indices[along] = exact(builder, BinaryOp::Add, row.indices[along], step);
            if may_leave {
                let mut room = exact(builder, BinaryOp::Sub, row.memref.sizes[along], row.indices[along]);
                if dimension < point.len() {
                    // Along an outer dimension, room for one element is room for the whole row.
                    let any = expand::with_number(builder, BinaryOp::SMin, room, 1);
                    room = expand::with_number(builder, BinaryOp::Mul, any, row.ty.lanes.into());
                }
                row.room =
                    Some(row.room.map_or(room, |other| expand::plain(builder, BinaryOp::SMin, room, other)));
            }
        }
        row
    }

    /// The masked loads and stores, gathers and scatters.
    pub fn masked(&mut self, name: &str, operation: &Operation, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        let memref = self.descriptor(inputs)?;
        let indices = self.subscripts(&memref, inputs)?;
        let offsets = matches!(name, "gather" | "scatter").then(|| inputs.numeric()).transpose()?;
        let (mask, data) = (inputs.numeric()?, inputs.numeric()?);
        require_type(&mask.ty, &mask_type(&data.ty), operation.span)?;
        operation.require(
            data.ty.element().map(Type::Scalar).as_ref() == Some(&memref.ty.element),
            "takes a memref of the vector's elements",
        )?;
        let fits =
            offsets.as_ref().map_or(data.parts.len() == 1, |offsets| offsets.ty.shape() == data.ty.shape());
        operation.require(fits, "has operands whose shapes do not fit each other")?;
        let (start, stores) =
            (memref.address(&mut self.flow, &indices), matches!(name, "maskedstore" | "scatter"));
        let mut parts = Vec::new();
        for (row, (&enabled, &value)) in mask.parts.iter().zip(&data.parts).enumerate() {
            parts.extend(masked(&mut self.flow, enabled, value, stores, memref.access, |builder, lane| {
                let offset = match &offsets {
                    Some(offsets) => expand::lane(builder, offsets.parts[row], lane),
                    None => builder.index(lane.into()),
                };
                builder.element(start, offset, memref.element_size)
            }));
        }
        Ok(Vec::from_iter((!stores).then_some(Typed { ty: data.ty, parts })))
    }
}
