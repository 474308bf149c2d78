//! A short run of the parsers' fuzzer.

use fugato_fuzz::parsers::{Feeder, Parser};

const CASES: u64 = 150;

#[test]
fn damaged_input_is_accepted_or_refused() {
    let parsers = [Parser::Description, Parser::C, Parser::Regions, Parser::Mlir, Parser::Ir];
    let work = move || {
        for parser in parsers {
            let feeder = Feeder::new(parser, "unused".into()).unwrap();
            let is_accepted = |&seed: &u64| {
                let (core, text) = feeder.case(seed);
                feeder.feed(core, &text).unwrap_or_else(|fault| panic!("{parser:?} seed {seed}: {fault}"))
            };
            let accepted = (0..CASES).filter(is_accepted).count() as u64;
            assert!((1..CASES).contains(&accepted), "{parser:?} accepts {accepted}");
        }
    };
    std::thread::Builder::new().stack_size(fugato_ir::STACK_BYTES).spawn(work).unwrap().join().unwrap();
}
