//! Packs the lanes that pass a boundary into few locations.
//!
//! A location gets one variable, of one type and one interpolation. So no `Component` decoration is needed, which HLSL
//! and OpenGL ES cannot spell.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::boundary::{Boundary, Carrier, Class, Lane, Plan};
use super::varyings::Varying;

const LANES: usize = 4;

/// `None` unless it takes fewer locations, or lower ones.
pub fn plan(boundary: &Boundary) -> Option<Plan> {
    let Plan { replaced, carriers: vectors } = boundary.in_place((0..boundary.pairs.len()).collect());
    let kept = boundary.outputs.kept.iter().chain(&boundary.inputs.kept);
    let taken: BTreeSet<u64> = kept.flat_map(|kept: &Varying| &kept.leaves).flat_map(|leaf| leaf.locations()).collect();

    let mut classes: Vec<(Class, Vec<&[Lane]>)> = Vec::new();
    for Carrier { lanes, .. } in &vectors {
        let class = boundary.class(lanes[0]);
        match classes.iter_mut().find(|known| known.0 == class) {
            Some((_, members)) => members.push(lanes),
            None => classes.push((class, vec![lanes])),
        }
    }
    let free = (0..).filter(|&location| !taken.contains(&u64::from(location)));
    let filled = classes.into_iter().flat_map(|(_, members)| fill(members));
    let carriers: Vec<Carrier> =
        filled.zip(free).map(|(lanes, location)| Carrier { location, component: 0, lanes }).collect();

    let extent = |carriers: &[Carrier]| {
        let mut all = taken.clone();
        all.extend(carriers.iter().map(|carrier| u64::from(carrier.location)));
        (all.len(), all.last().copied())
    };
    let (before, after) = (extent(&vectors), extent(&carriers));
    (after != before && after.0 <= before.0 && after.1 <= before.1).then_some(Plan { replaced, carriers })
}

/// As few locations as hold the lanes. A vector is split only where none has room for it whole.
fn fill(mut vectors: Vec<&[Lane]>) -> Vec<Vec<Lane>> {
    let total: usize = vectors.iter().map(|lanes| lanes.len()).sum();
    let mut locations: Vec<Vec<Lane>> = vec![Vec::new(); total.div_ceil(LANES)];
    let mut left_over: Vec<Lane> = Vec::new();
    vectors.sort_by_key(|lanes| Reverse(lanes.len()));
    for lanes in vectors {
        locations.iter_mut().find(|held| held.len() + lanes.len() <= LANES).unwrap_or(&mut left_over).extend(lanes);
    }
    let mut left_over = left_over.into_iter();
    locations.iter_mut().for_each(|held| held.extend(left_over.by_ref().take(LANES - held.len())));
    locations
}
