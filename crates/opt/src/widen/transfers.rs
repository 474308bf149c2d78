//! Writes the loads and stores of whole vectors, and the shuffles between their order in memory and in lanes.

use fugato_ir::{Access, Builder, Type, Value};

use super::runs::Run;

/// `address` is that of lane 0.
pub fn load(builder: &mut Builder, run: &Run, ty: Type, address: Value, access: Access) -> Value {
    let block = ty.with_lanes(run.block_lanes);
    let bytes = block.bytes(builder.function.pointer_bits) as i64;
    let blocks = Vec::from_iter((0..run.blocks).map(|number| {
        let distance = i64::from(number) * bytes;
        let pointer = builder.address(address, &[], run.start + distance);
        builder.load(block, pointer, Access { align: crate::shape::align_at(run.align, distance), ..access })
    }));
    let needed = (run.skipped + ty.lanes * run.stride.unsigned_abs() as u32).div_ceil(run.block_lanes);
    let all = join(builder, &blocks, needed as usize);
    let pick = |builder: &mut Builder, from: Value, count: u32, first: u32, stride: i64| {
        let lanes = (0..count).map(|lane| (i64::from(first) + i64::from(lane) * stride) as u32);
        let nothing = builder.undefined(builder.ty(from));
        builder.shuffle(from, nothing, &Vec::from_iter(lanes))
    };
    // Cores can take every second lane, but seldom every fourth.
    if run.stride == 4 {
        let half = pick(builder, all, 2 * ty.lanes, run.skipped + run.slot % 2, 2);
        return pick(builder, half, ty.lanes, run.slot / 2, 2);
    }
    pick(builder, all, ty.lanes, run.skipped + run.slot, run.stride)
}

/// There is a vector for each slot, and `address` is that of lane 0 of the run's own.
pub fn store(builder: &mut Builder, run: &Run, slots: &[Value], address: Value, access: Access) {
    let lanes = builder.ty(slots[0]).lanes;
    let in_memory = match *slots {
        [only] if run.stride < 0 => builder.shuffle(only, only, &Vec::from_iter((0..lanes).rev())),
        [only] => only,
        [first, second, third, fourth] => {
            let halves = [interleave(builder, &[first, third]), interleave(builder, &[second, fourth])];
            interleave(builder, &halves)
        }
        _ => interleave(builder, slots),
    };
    let pointer = builder.address(address, &[], run.start);
    builder.store(pointer, in_memory, Access { align: run.align, ..access });
}

fn interleave(builder: &mut Builder, vectors: &[Value]) -> Value {
    let (count, lanes) = (vectors.len() as u32, builder.ty(vectors[0]).lanes);
    let all = join(builder, vectors, vectors.len());
    let nothing = builder.undefined(builder.ty(all));
    builder.shuffle(
        all,
        nothing,
        &Vec::from_iter((0..count * lanes).map(|at| at % count * lanes + at / count)),
    )
}

/// The vectors end to end, followed by undefined ones up to a power of two that is at least `count`.
fn join(builder: &mut Builder, vectors: &[Value], count: usize) -> Value {
    let mut parts = vectors.to_vec();
    parts.resize(count.max(vectors.len()).next_power_of_two(), builder.undefined(builder.ty(vectors[0])));
    while parts.len() > 1 {
        let both = Vec::from_iter(0..2 * builder.ty(parts[0]).lanes);
        parts = parts.chunks(2).map(|pair| builder.shuffle(pair[0], pair[1], &both)).collect();
    }
    parts[0]
}
