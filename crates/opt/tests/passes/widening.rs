//! Every variant of every loop in `widening.ir`, for cores that need, prefer and ignore aligned accesses.
//!
//! The comment before each function says which kinds of step it must be offered, and no others.

use std::collections::BTreeSet;

use fugato_ir::{Module, parse};
use fugato_opt::{Alignment, Options, Site, optimize_choosing};

use super::{Reference, options};

/// Gives the one site of the module, if it has one.
fn widen(module: &mut Module, options: &Options, variant: usize) -> Option<Site> {
    let mut found = None;
    optimize_choosing(module, options, |all| {
        found = all.first().map(|candidates| candidates.sites[0].clone());
        vec![vec![variant]; all.len()]
    });
    found
}

fn kinds(site: Option<&Site>) -> String {
    let steps = site.into_iter().flat_map(|site| &site.variants).flat_map(|variant| &variant.steps);
    let kinds =
        BTreeSet::from_iter(steps.map(|step| format!("{:?}{}", step.action, step.height).to_lowercase()));
    if kinds.is_empty() { "none".to_owned() } else { Vec::from_iter(kinds).join(" ") }
}

fn check_all(alignment: Alignment) {
    let mut options = options(64);
    options.target.vector_units.iter_mut().for_each(|unit| unit.alignment = alignment);
    for case in include_str!("widening.ir").split("; offers: ").skip(1) {
        let (offered, function) = case.split_once('\n').unwrap();
        let before =
            parse(&format!("pointer_bits 64\n{function}")).unwrap_or_else(|error| panic!("{error}\n{case}"));
        let mut plain = before.clone();
        let site = widen(&mut plain, &options, 0);
        if alignment == Alignment::Free {
            assert_eq!(kinds(site.as_ref()), offered, "{function}");
        }
        let reference = Reference::new(&before);
        for variant in 1..site.map_or(0, |site| site.variants.len()) {
            let mut after = before.clone();
            widen(&mut after, &options, variant);
            assert_ne!(after.to_string(), plain.to_string());
            reference.assert_matched_by(&after, 5);
        }
    }
}

#[test]
fn legal_variants_are_offered_and_keep_behaviour() {
    check_all(Alignment::Free);
}

#[test]
fn variants_keep_to_the_alignment_that_they_claim() {
    check_all(Alignment::Required);
    check_all(Alignment::Preferred);
}
