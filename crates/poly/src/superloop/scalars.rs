//! Frees the order from scalar temporaries.
//!
//! Each live range of one becomes an array of its own, with an element for each iteration of the loops around it. The
//! statements that pass such values directly to each other become one, in which the scalar is then private.

use std::collections::BTreeSet;

use crate::expr::Expr;
use crate::region::{Array, Node, Statement, Storage};

/// How a node first meets a scalar.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    None,
    /// It surely overwrites it, before any read.
    Kill,
    /// It reads only what it has written itself.
    Closed,
    Exposed,
}

fn use_by(node: &Node, scalar: usize) -> Use {
    match node {
        Node::Declare(declared) if *declared == scalar => Use::Kill,
        Node::Statement(statement) => {
            let own = || statement.accesses.iter().filter(|access| access.array == scalar);
            match own().next() {
                None => Use::None,
                Some(_) if own().all(|access| !access.reads && !access.is_partial) => Use::Kill,
                Some(_) => Use::Exposed,
            }
        }
        Node::Loop(_, body) | Node::If(_, body) => use_by_all(body, scalar),
        _ => Use::None,
    }
}

fn use_by_all(nodes: &[Node], scalar: usize) -> Use {
    let mut found = Use::None;
    for node in nodes {
        match use_by(node, scalar) {
            Use::Kill => return Use::Closed,
            Use::Exposed => return Use::Exposed,
            Use::Closed => found = Use::Closed,
            Use::None => {}
        }
    }
    found
}

pub fn for_each_statement(nodes: &mut [Node], visit: &mut impl FnMut(&mut Statement)) {
    for node in nodes {
        match node {
            Node::Statement(statement) => visit(statement),
            Node::Loop(_, body) | Node::If(_, body) => for_each_statement(body, visit),
            _ => {}
        }
    }
}

/// Appends an array for each live range. One has at most as many subscripts as the largest array of the source.
pub fn separate(body: &mut Vec<Node>, arrays: &mut Vec<Array>, most_subscripts: usize) {
    for scalar in 0..arrays.len() {
        if arrays[scalar].storage == Storage::Temporary && use_by_all(body, scalar) == Use::Closed {
            Splitter { scalar, arrays, most_subscripts }.split(body, 0);
        }
    }
    merge(body, arrays);
}

struct Splitter<'a> {
    scalar: usize,
    arrays: &'a mut Vec<Array>,
    most_subscripts: usize,
}

impl Splitter<'_> {
    fn split(&mut self, nodes: &mut [Node], depth: usize) {
        let uses = Vec::from_iter(nodes.iter().map(|node| use_by(node, self.scalar)));
        let mut at = 0;
        while at < nodes.len() {
            let following = uses[at + 1..].iter().take_while(|&&next| next != Use::Kill);
            let readers = following.enumerate().filter(|(_, next)| **next == Use::Exposed);
            let end = at + 1 + readers.last().map_or(0, |(last, _)| last + 1);
            match (&mut nodes[at], uses[at]) {
                (_, Use::Kill) => {
                    self.rename(&mut nodes[at..end], depth);
                    at = end - 1;
                }
                (Node::Loop(_, body), Use::Closed) => self.split(body, depth + 1),
                (Node::If(_, body), Use::Closed) => self.split(body, depth),
                _ => {}
            }
            at += 1;
        }
    }

    fn rename(&mut self, nodes: &mut [Node], depth: usize) {
        let range = self.arrays.len();
        self.arrays.push(self.arrays[self.scalar].clone());
        let subscripts =
            Vec::from_iter((depth.saturating_sub(self.most_subscripts)..depth).map(Expr::counter));
        for_each_statement(nodes, &mut |statement| {
            for access in statement.accesses.iter_mut().filter(|access| access.array == self.scalar) {
                (access.array, access.subscripts) = (range, subscripts.clone());
            }
        });
    }
}

/// In each run of statements, joins all from the first that touches a temporary to the last.
fn merge(nodes: &mut Vec<Node>, arrays: &[Array]) {
    nodes.retain(|node| !matches!(node, Node::Declare(_)));
    let temporaries = |node: &Node| {
        let Node::Statement(statement) = node else { return None };
        let touched = statement.accesses.iter().map(|access| access.array);
        Some(BTreeSet::from_iter(touched.filter(|&array| arrays[array].storage == Storage::Temporary)))
    };
    let mut at = 0;
    while at < nodes.len() {
        if let Node::Loop(_, body) | Node::If(_, body) = &mut nodes[at] {
            merge(body, arrays);
        }
        let own = temporaries(&nodes[at]).unwrap_or_default();
        let is_linked = nodes[at + 1..].iter().map_while(temporaries).any(|later| !later.is_disjoint(&own));
        match is_linked.then(|| nodes.remove(at + 1)).zip(nodes.get_mut(at)) {
            Some((Node::Statement(next), Node::Statement(statement))) => statement.append(next),
            _ => at += 1,
        }
    }
}
