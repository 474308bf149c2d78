//! The nodes that one value of a meaning depends on, renumbered so that equal expressions compare equal.

use fugato_machine::meaning::{Meaning, Node, NodeId, Operator, PIECE_BITS};

/// Each input appears as a read of its own number, and the pieces of a unit are one input.
pub struct Cone<'a> {
    meaning: &'a Meaning,
    renumbered: Vec<Option<NodeId>>,
    pub nodes: Vec<(Node, u32)>,
    pub inputs: Vec<NodeId>,
    /// For each input, its first used bit and the end of its last.
    pub used: Vec<(u32, u32)>,
    pub roots: Vec<NodeId>,
}

impl<'a> Cone<'a> {
    pub fn of(meaning: &'a Meaning, pieces: &[NodeId]) -> Self {
        let renumbered = vec![None; meaning.nodes.len()];
        let mut cone = Self {
            meaning,
            renumbered,
            nodes: Vec::new(),
            inputs: Vec::new(),
            used: Vec::new(),
            roots: Vec::new(),
        };
        cone.roots = pieces.iter().map(|&piece| cone.add(piece, None)).collect();
        cone
    }

    /// The input that a piece belongs to, of which all up to that piece counts as used.
    fn unit_of(&mut self, piece: NodeId, port: usize, number: u32) -> usize {
        let is_of_unit = |&input: &NodeId| matches!(self.meaning.node(input), Node::Piece { port: own, .. } if own == port);
        let input = self.inputs.iter().position(is_of_unit).unwrap_or_else(|| {
            self.inputs.push(piece);
            self.used.push((0, 0));
            self.inputs.len() - 1
        });
        self.used[input].1 = self.used[input].1.max((number + 1) * PIECE_BITS);
        input
    }

    fn add(&mut self, id: NodeId, bits: Option<(u32, u32)>) -> NodeId {
        let (node, width) = self.meaning.nodes[id.0 as usize];
        let own = self.renumbered[id.0 as usize].unwrap_or_else(|| {
            let node = match node {
                Node::Constant(_) => node,
                Node::Apply(operator, arguments) => {
                    let bits = if let Operator::Extract { low } = operator {
                        Some((low, low + width))
                    } else {
                        None
                    };
                    Node::Apply(operator, arguments.map(|argument| self.add(argument, bits)))
                }
                Node::Piece { port, number } => Node::Piece { port: self.unit_of(id, port, number), number },
                _ => {
                    self.inputs.push(id);
                    self.used.push((width, 0));
                    Node::Read(self.inputs.len() - 1)
                }
            };
            self.nodes.push((node, width));
            NodeId(self.nodes.len() as u32 - 1)
        });
        self.renumbered[id.0 as usize] = Some(own);
        if let Node::Read(input) = self.nodes[own.0 as usize].0 {
            let ((low, end), known) = (bits.unwrap_or((0, width)), self.used[input]);
            self.used[input] = (low.min(known.0), end.max(known.1));
        }
        own
    }
}
