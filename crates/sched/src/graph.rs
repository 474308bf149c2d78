//! The dependence graph: its strongly connected components, longest paths and positive circuits.
//!
//! `order` lists components topologically and, inside one, follows the arcs of distance 0 wherever they
//! form no circuit. Sweeps in that order settle longest paths in about as many passes as a path has carried arcs.

/// The length of a path that does not exist. Adding any real length to it stays far below all real lengths.
pub(crate) const NO_PATH: i64 = i64::MIN / 4;

/// Demands `date(to) - date(from) >= latency - distance * II`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    pub from: usize,
    pub to: usize,
    pub latency: i64,
    pub distance: i64,
}

impl Edge {
    pub fn weight(&self, ii: i64) -> i64 {
        self.latency - self.distance * ii
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub successors: Vec<Vec<Edge>>,
    pub predecessors: Vec<Vec<Edge>>,
    /// In topological order.
    pub components: Vec<Vec<usize>>,
    pub component_of: Vec<usize>,
    pub order: Vec<usize>,
    /// Each node's position in `order`.
    pub rank: Vec<usize>,
}

impl Graph {
    pub fn new(len: usize, mut edges: Vec<Edge>) -> Self {
        edges.sort_unstable_by_key(|edge| (edge.from, edge.to, edge.distance, -edge.latency));
        edges.dedup_by(|next, kept| {
            (next.from, next.to) == (kept.from, kept.to) && next.latency <= kept.latency
        });
        let mut successors = vec![Vec::new(); len];
        let mut predecessors = vec![Vec::new(); len];
        for edge in edges {
            successors[edge.from].push(edge);
            predecessors[edge.to].push(edge);
        }
        let mut graph = Self {
            successors,
            predecessors,
            components: Vec::new(),
            component_of: vec![0; len],
            order: Vec::new(),
            rank: vec![0; len],
        };
        graph.find_order();
        graph
    }

    fn find_order(&mut self) {
        let mut components = self.components_by(|_| true);
        for (index, component) in components.iter().enumerate() {
            component.iter().for_each(|&node| self.component_of[node] = index);
        }
        components.iter_mut().for_each(Vec::clear);
        for mut cluster in self.components_by(|edge| edge.distance == 0) {
            if cluster.len() > 1 {
                cluster = self.sorted_by_forward_edges(cluster);
            }
            components[self.component_of[cluster[0]]].extend(cluster);
        }
        self.order = components.concat();
        for (position, &node) in self.order.iter().enumerate() {
            self.rank[node] = position;
        }
        self.components = components;
    }

    /// Orders nodes that lie on circuits of distance 0, so that the edges which point back are those of
    /// negative latency.
    fn sorted_by_forward_edges(&self, mut cluster: Vec<usize>) -> Vec<usize> {
        cluster.sort_unstable();
        let inside = |node: usize| cluster.binary_search(&node).is_ok();
        let forward = |edge: &Edge| edge.distance == 0 && edge.latency >= 0 && inside(edge.from);
        self.components_from(cluster.iter().copied(), forward).concat()
    }

    pub fn len(&self) -> usize {
        self.successors.len()
    }

    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.successors.iter().flatten()
    }

    /// The strongly connected components under the edges that `keep` accepts, in topological order.
    pub fn components_by(&self, keep: impl Fn(&Edge) -> bool) -> Vec<Vec<usize>> {
        self.components_from(0..self.len(), keep)
    }

    /// The nodes in their own order, except that none precedes a node that it follows in the same iteration.
    pub fn source_order(&self) -> Vec<usize> {
        self.components_by(|edge| edge.distance == 0).concat()
    }

    /// Tarjan's algorithm, run against the edges so that components come out sources first.
    fn components_from(
        &self,
        roots: impl Iterator<Item = usize>,
        keep: impl Fn(&Edge) -> bool,
    ) -> Vec<Vec<usize>> {
        const UNSEEN: usize = 0;
        const DONE: usize = usize::MAX;
        let mut low = vec![UNSEEN; self.len()];
        let (mut components, mut open, mut path) = (Vec::new(), Vec::new(), Vec::new());
        for root in roots {
            let mut entering = (low[root] == UNSEEN).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    open.push(node);
                    low[node] = open.len();
                    path.push((node, open.len(), self.predecessors[node].iter()));
                }
                let Some((node, depth, edges)) = path.last_mut() else { break };
                let (node, depth) = (*node, *depth);
                match edges.find(|edge| keep(edge)) {
                    Some(edge) if low[edge.from] == UNSEEN => entering = Some(edge.from),
                    Some(edge) => low[node] = low[node].min(low[edge.from]),
                    None => {
                        path.pop();
                        if low[node] == depth {
                            let component = open.split_off(depth - 1);
                            component.iter().for_each(|&member| low[member] = DONE);
                            components.push(component);
                        } else if let Some(&(parent, ..)) = path.last() {
                            low[parent] = low[parent].min(low[node]);
                        }
                    }
                }
            }
        }
        components
    }

    /// Raises `dates` until they satisfy every edge. No circuit may be positive at `ii`.
    pub fn push_later(&self, ii: i64, dates: &mut [i64]) {
        for component in &self.components {
            self.push_later_within(component, ii, dates);
        }
    }

    /// Raises the dates of one component until they satisfy the edges that enter its nodes.
    pub fn push_later_within(&self, component: &[usize], ii: i64, dates: &mut [i64]) {
        settle(component.iter(), dates, |node, dates| {
            let reached = self.predecessors[node].iter().filter(|edge| dates[edge.from] > NO_PATH);
            reached.map(|edge| dates[edge.from] + edge.weight(ii)).max()
        });
    }

    /// The longest paths from `source` to the nodes of its component; `NO_PATH` elsewhere.
    pub fn paths_within(&self, source: usize, ii: i64) -> Vec<i64> {
        let mut lengths = vec![NO_PATH; self.len()];
        lengths[source] = 0;
        self.push_later_within(&self.components[self.component_of[source]], ii, &mut lengths);
        lengths
    }

    /// Moves whole components later by multiples of `ii`, which keeps their rows, until the edges between
    /// components hold.
    pub fn separate_components(&self, ii: i64, dates: &mut [i64]) {
        for component in &self.components {
            let entering = component.iter().flat_map(|&node| &self.predecessors[node]);
            let lack =
                entering.map(|edge| dates[edge.from] + edge.weight(ii) - dates[edge.to]).fold(0, i64::max);
            component.iter().for_each(|&node| dates[node] += (lack + ii - 1) / ii * ii);
        }
    }

    /// Raises each of `tails` to the longest path from its node plus the tail at the path's end.
    pub fn extend_tails(&self, ii: i64, tails: &mut [i64]) {
        for component in self.components.iter().rev() {
            settle(component.iter().rev(), tails, |node, tails| {
                let reached = self.successors[node].iter().filter(|edge| tails[edge.to] > NO_PATH);
                reached.map(|edge| tails[edge.to] + edge.weight(ii)).max()
            });
        }
    }

    /// A circuit whose `weight` is positive, as edges in order. Edges without a weight are left out.
    pub fn positive_circuit(&self, weight: impl Fn(&Edge) -> Option<i128>) -> Option<Vec<Edge>> {
        let mut length = vec![0; self.len()];
        let mut parent: Vec<Option<Edge>> = vec![None; self.len()];
        loop {
            let mut changed = false;
            for edge in self.order.iter().flat_map(|&node| &self.predecessors[node]) {
                if self.component_of[edge.from] == self.component_of[edge.to]
                    && let Some(weight) = weight(edge)
                    && length[edge.from] + weight > length[edge.to]
                {
                    length[edge.to] = length[edge.from] + weight;
                    parent[edge.to] = Some(*edge);
                    changed = true;
                }
            }
            if !changed {
                return None;
            }
            if let Some(circuit) = circuit_of_parents(&parent) {
                return Some(circuit);
            }
        }
    }
}

/// Sweeps over `nodes`, raising each length to what `demand` asks, until none changes.
fn settle<'a>(
    nodes: impl ExactSizeIterator<Item = &'a usize> + Clone,
    lengths: &mut [i64],
    demand: impl Fn(usize, &[i64]) -> Option<i64>,
) {
    loop {
        let mut changed = false;
        for &node in nodes.clone() {
            if let Some(length) = demand(node, lengths).filter(|&length| length > lengths[node]) {
                lengths[node] = length;
                changed = true;
            }
        }
        if !changed || nodes.len() == 1 {
            return;
        }
    }
}

/// A circuit among the edges that last raised each node. Any such circuit is positive.
fn circuit_of_parents(parent: &[Option<Edge>]) -> Option<Vec<Edge>> {
    let mut walk_of = vec![usize::MAX; parent.len()];
    for start in 0..parent.len() {
        let mut node = start;
        while let (usize::MAX, Some(edge)) = (walk_of[node], parent[node]) {
            walk_of[node] = start;
            node = edge.from;
        }
        if walk_of[node] == start {
            let next = |edge: &Edge| if edge.from == node { None } else { parent[edge.from] };
            let mut circuit: Vec<Edge> = std::iter::successors(parent[node], next).collect();
            circuit.reverse();
            let first = (0..circuit.len()).min_by_key(|&index| circuit[index].from)?;
            circuit.rotate_left(first);
            return Some(circuit);
        }
    }
    None
}
