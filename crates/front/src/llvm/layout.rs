//! The alignments that a module's `target datalayout` gives its types.

use std::collections::BTreeMap;

use fugato_base::DataLayout;
use fugato_ir::{Scalar, Type};

use crate::textual::{Result, Token, error, unsupported};

pub(super) struct Layout {
    pub pointer_bits: u32,
    /// In bytes, by the letter of the kind of type and its bits.
    alignments: BTreeMap<(char, u64), u32>,
}

impl Layout {
    /// A module that states no layout gets the target's.
    pub fn new(stated: Option<Token>, target: &DataLayout) -> Result<Self> {
        let integers = [8, 16, 32, 64, 128].map(|bits| (('i', bits), target.scalar_align(bits / 8)));
        let mut layout = Self { pointer_bits: target.pointer_bits, alignments: integers.into() };
        let Some(stated) = stated.filter(|stated| !stated.text.is_empty()) else { return Ok(layout) };
        layout.pointer_bits = 64;
        layout.alignments = [(('i', 8), 1), (('i', 16), 2), (('i', 32), 4), (('i', 64), 4)].into();
        for item in stated.text.split('-') {
            if item == "E" {
                return unsupported(stated.span, "a big-endian data layout");
            }
            if layout.apply(item).is_none() {
                return error(stated.span, format!("`{item}` is no part of a data layout"));
            }
        }
        if layout.pointer_bits != target.pointer_bits {
            let (theirs, ours) = (layout.pointer_bits, target.pointer_bits);
            let advice = "give the compiler that wrote it the same target";
            return error(
                stated.span,
                format!("this module has {theirs}-bit pointers and the target {ours}-bit ones; {advice}"),
            );
        }
        Ok(layout)
    }

    fn apply(&mut self, item: &str) -> Option<()> {
        let mut fields = item.split(':');
        match fields.next()?.split_at_checked(1)? {
            ("p", "" | "0") => self.pointer_bits = fields.next()?.parse().ok()?,
            (kind @ ("i" | "f" | "v"), bits) => {
                let bytes = fields.next()?.parse::<u32>().ok()? / 8;
                let key = (kind.chars().next()?, bits.parse().ok()?);
                self.alignments.insert(key, Some(bytes).filter(|bytes| bytes.is_power_of_two())?);
            }
            _ => {}
        }
        Some(())
    }

    pub fn scalar_align(&self, ty: Type) -> u32 {
        let bits = ty.bits(self.pointer_bits);
        match ty.scalar {
            Scalar::Int(_) => self.integer_align(bits),
            Scalar::Pointer => self.pointer_bits / 8,
            _ => self.exact_align('f', bits),
        }
    }

    /// That of the next wider integer that is listed, or else of the widest.
    pub fn integer_align(&self, bits: u64) -> u32 {
        let integers = || self.alignments.range(('i', 0)..('j', 0));
        let entry = integers().find(|(key, _)| key.1 >= bits).or_else(|| integers().next_back());
        entry.map_or(1, |(_, &align)| align)
    }

    /// For floats (`f`) and vectors (`v`): as listed, or else natural.
    pub fn exact_align(&self, kind: char, bits: u64) -> u32 {
        self.alignments.get(&(kind, bits)).copied().unwrap_or(bits.div_ceil(8).next_power_of_two() as u32)
    }
}
