//! Sets of program points, as sorted ranges.

use std::ops::Range;

pub(crate) type Point = u32;
pub(crate) type Segment = Range<Point>;

/// Disjoint segments in order, each with a tag.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline(Vec<(Segment, usize)>);

impl Timeline {
    pub fn entries(&self) -> &[(Segment, usize)] {
        &self.0
    }

    pub fn overlapping(&self, segment: &Segment) -> impl Iterator<Item = &(Segment, usize)> {
        self.0[self.first_ending_after(segment.start)..].iter().take_while(|(own, _)| own.start < segment.end)
    }

    /// Segments that it overlaps become part of it.
    pub fn insert(&mut self, mut segment: Segment, tag: usize) {
        let first = self.first_ending_after(segment.start);
        let covered = first..first + self.overlapping(&segment).count();
        for (own, _) in &self.0[covered.clone()] {
            segment = segment.start.min(own.start)..segment.end.max(own.end);
        }
        self.0.splice(covered, [(segment, tag)]);
    }

    pub fn remove(&mut self, segment: &Segment) {
        self.0.remove(self.first_ending_after(segment.start));
    }

    /// Its points without their tags, in the fewest segments.
    pub fn segments(&self) -> Vec<Segment> {
        let runs = self.0.chunk_by(|(earlier, _), (later, _)| earlier.end == later.start);
        runs.map(|run| run[0].0.start..run[run.len() - 1].0.end).collect()
    }

    /// How many free points lie directly before and after a free segment, if anything lies beyond them.
    pub fn room_around(&self, segment: &Segment) -> (Option<Point>, Option<Point>) {
        let (before, after) = self.0.split_at(self.first_ending_after(segment.start));
        (
            before.last().map(|(own, _)| segment.start - own.end),
            after.first().map(|(own, _)| own.start - segment.end),
        )
    }

    fn first_ending_after(&self, point: Point) -> usize {
        self.0.partition_point(|(own, _)| own.end <= point)
    }
}
