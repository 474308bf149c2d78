//! Refutes an II by the resource demand inside a recurrence's windows.
//!
//! Seen from one of its nodes, every other node of a recurrence has a window. The work whose windows are
//! shorter than II must fit into them, in this iteration and in the next.

use super::demand::least_finish;
use crate::min_dist::MinDist;
use crate::model::Model;

/// Whether some resource is oversubscribed in the windows around one of at most `anchors` nodes.
pub(crate) fn oversubscribed(model: &Model, paths: &MinDist, ii: i64, anchors: usize) -> bool {
    let mut work = Vec::new();
    for anchor in (0..paths.len()).step_by(paths.len().div_ceil(anchors).max(1)) {
        for demand in &model.demands {
            work.clear();
            for (other, &node) in paths.nodes.iter().enumerate() {
                let (head, tail) = (paths.get(anchor, other), paths.get(other, anchor));
                if -tail - head + 1 < ii {
                    work.extend(demand.work(model.class_of[node], head, tail));
                }
            }
            for index in 0..work.len() {
                let piece = &mut work[index];
                let shift = piece.head.div_euclid(ii) * ii;
                (piece.head, piece.tail) = (piece.head - shift, piece.tail + shift);
                let mut next = *piece;
                (next.head, next.tail) = (next.head + ii, next.tail - ii);
                work.push(next);
            }
            if least_finish(&mut work, demand.capacity) > Some(0) {
                return true;
            }
        }
    }
    false
}
