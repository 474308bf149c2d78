//! The files of `--remarks`.

use fugato_base::{LoopRemark, RegionRemark};

/// The contents of a `--remarks` file.
pub fn json(loops: &[LoopRemark]) -> String {
    format!("{:#}\n", serde_json::json!({ "loops": loops }))
}

/// The same for loops that may be in several source files, each with the name of its own.
pub fn json_with_files<'a>(loops: impl Iterator<Item = (&'a str, &'a LoopRemark)>) -> String {
    let with_file = |(file, remark)| {
        let mut object = serde_json::json!(remark);
        object["file"] = serde_json::json!(file);
        object
    };
    format!("{:#}\n", serde_json::json!({ "loops": Vec::from_iter(loops.map(with_file)) }))
}

/// The same for the regions of `superloop`.
pub fn regions_json(regions: &[RegionRemark]) -> String {
    format!("{:#}\n", serde_json::json!({ "regions": regions }))
}
