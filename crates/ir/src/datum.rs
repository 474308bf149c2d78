//! Values at run time, and their bytes in memory.

use crate::Type;

/// The bits of each lane, zero above the lane's width.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datum(Lanes);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Lanes {
    One(u128),
    Many(Box<[u128]>),
}

impl Datum {
    pub fn scalar(bits: u128) -> Self {
        Self(Lanes::One(bits))
    }

    pub fn from_fn(lanes: u32, mut lane: impl FnMut(usize) -> u128) -> Self {
        if lanes == 1 {
            Self::scalar(lane(0))
        } else {
            Self(Lanes::Many((0..lanes as usize).map(lane).collect()))
        }
    }

    pub fn vector(lanes: &[u128]) -> Self {
        Self::from_fn(lanes.len() as u32, |lane| lanes[lane])
    }

    pub fn lanes(&self) -> &[u128] {
        match &self.0 {
            Lanes::One(bits) => std::slice::from_ref(bits),
            Lanes::Many(lanes) => lanes,
        }
    }

    /// The first lane.
    pub fn bits(&self) -> u128 {
        self.lanes()[0]
    }

    /// The value as it lies in memory.
    pub fn to_bytes(&self, ty: Type, pointer_bits: u32) -> Vec<u8> {
        let width = ty.lane_bits(pointer_bits) as usize;
        if width.is_multiple_of(8) {
            return self
                .lanes()
                .iter()
                .flat_map(|lane| lane.to_le_bytes().into_iter().take(width / 8))
                .collect();
        }
        let mut bytes = vec![0; ty.bytes(pointer_bits) as usize];
        for at in 0..width * self.lanes().len() {
            bytes[at / 8] |= ((self.lanes()[at / width] >> (at % width)) as u8 & 1) << (at % 8);
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8], ty: Type, pointer_bits: u32) -> Self {
        let width = ty.lane_bits(pointer_bits) as usize;
        Self::from_fn(ty.lanes, |lane| {
            let bits = lane * width..(lane + 1) * width;
            if width.is_multiple_of(8) {
                bytes[bits.start / 8..bits.end / 8]
                    .iter()
                    .rfold(0, |high, &byte| high << 8 | u128::from(byte))
            } else {
                bits.rfold(0, |high, at| high << 1 | u128::from(bytes[at / 8] >> (at % 8) & 1))
            }
        })
    }
}
