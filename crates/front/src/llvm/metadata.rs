//! The metadata that matters: type-based alias classes and hints on loops. A node that has an unexpected
//! form says nothing, which is always safe.

use fugato_ir::{AliasClass, LoopHints, Unroll};
use rustc_hash::FxHashMap;

use super::index::Index;
use crate::textual::{Cursor, Kind, MAX_DEPTH, Result};

#[derive(Clone, Copy, PartialEq)]
enum Item<'t> {
    Node(&'t str),
    Text(&'t str),
    Number(u64),
    Other,
}

pub(super) struct Metadata<'i, 't> {
    index: &'i Index<'t>,
    /// By access tag.
    classes: FxHashMap<&'t str, AliasClass>,
    /// By the type directly below `char`.
    families: FxHashMap<&'t str, AliasClass>,
    /// Types of different trees may overlap, so only the first tree is used.
    root: Option<&'t str>,
}

impl<'i, 't> Metadata<'i, 't> {
    pub fn new(index: &'i Index<'t>) -> Self {
        Self { index, classes: FxHashMap::default(), families: FxHashMap::default(), root: None }
    }

    fn items(&self, node: &str) -> Vec<Item<'t>> {
        let Some(&(mut cursor)) = self.index.metadata.get(node) else { return Vec::new() };
        cursor.eat("distinct");
        if cursor.eat("!") && cursor.eat("{") {
            cursor.list("}", item).unwrap_or_default()
        } else {
            Vec::new()
        }
    }

    fn nodes_in(&self, node: &str) -> impl Iterator<Item = &'t str> + use<'t> {
        self.items(node)
            .into_iter()
            .filter_map(|item| if let Item::Node(inner) = item { Some(inner) } else { None })
    }

    /// The class of an access with the `!tbaa` tag `tag`.
    pub fn alias_class(&mut self, tag: &'t str) -> AliasClass {
        if let Some(&known) = self.classes.get(tag) {
            return known;
        }
        let class = match self.ancestry(tag)[..] {
            [.., family, _char, root] if *self.root.get_or_insert(root) == root => {
                let next = AliasClass(self.families.len() as u32 + 1);
                *self.families.entry(family).or_insert(next)
            }
            _ => AliasClass::ANY,
        };
        self.classes.insert(tag, class);
        class
    }

    /// The scalar type that `tag` accesses, then each more general one.
    fn ancestry(&self, tag: &str) -> Vec<&'t str> {
        let [Item::Node(_), Item::Node(mut ty), Item::Number(_), ..] = self.items(tag)[..] else {
            return Vec::new();
        };
        let mut ancestry = vec![ty];
        while ancestry.len() < MAX_DEPTH {
            match self.items(ty)[..] {
                [Item::Text(_)] => return ancestry,
                [Item::Text(_), Item::Node(parent)]
                | [Item::Text(_), Item::Node(parent), Item::Number(0)] => ty = parent,
                _ => break,
            }
            ancestry.push(ty);
        }
        Vec::new()
    }

    /// The hints of an `!llvm.loop` node, and the access groups whose iterations it calls independent.
    ///
    /// `llvm.loop.unroll.disable` is left out: clang marks every loop so at `-O1`.
    pub fn loop_hints(&self, node: &str) -> (LoopHints, Vec<&'t str>) {
        let (mut hints, mut groups) = (LoopHints::default(), Vec::new());
        for property in self.nodes_in(node) {
            match self.items(property)[..] {
                [Item::Text("llvm.loop.unroll.full")] => hints.unroll = Unroll::Full,
                [Item::Text("llvm.loop.unroll.count"), Item::Number(times @ 2..=1024)] => {
                    hints.unroll = Unroll::Times(times as u32)
                }
                [Item::Text("llvm.loop.parallel_accesses"), ..] => groups.extend(self.nodes_in(property)),
                _ => {}
            }
        }
        (hints, groups)
    }

    /// Whether the `!llvm.access.group` node `node` is or lists one of `groups`.
    pub fn is_in_groups(&self, node: &str, groups: &[&str]) -> bool {
        groups.contains(&node) || self.nodes_in(node).any(|group| groups.contains(&group))
    }
}

fn item<'t>(cursor: &mut Cursor<'t>) -> Result<Item<'t>> {
    let (first, second) = (cursor.token, cursor.second());
    cursor.skip_item()?;
    Ok(match (first.kind, second.kind) {
        (Kind::Named('!'), _) if !second.is("(") => Item::Node(first.text),
        (Kind::Mark, Kind::Quoted) => Item::Text(second.text),
        (Kind::Word, Kind::Number) => second.text.parse().map_or(Item::Other, Item::Number),
        _ => Item::Other,
    })
}
