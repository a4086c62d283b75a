//! Gives every loop one block that enters it and does nothing else.

use crate::analysis::{Graph, Loops, sort_blocks};
use crate::{Edge, Exit, Function};

/// Tells whether there are loops.
pub(in crate::optimise) fn add_preheaders(function: &mut Function) -> bool {
    let graph = Graph::new(function);
    let loops = Loops::new(function, &graph);
    for around in &loops.all {
        if around.preheader(function, &graph).is_some() {
            continue;
        }
        let (preheader, header) = (function.add_block(), around.header);
        let sources = || graph.predecessors(header).iter().copied().filter(|&source| source < header);
        let mut entries = sources().flat_map(|source| &function[source].exit.edges).filter(|edge| edge.block == header);
        // With one way in, the first values stay in sight.
        let only = entries.next().filter(|_| entries.next().is_none()).map(|edge| edge.args.clone());
        for source in sources() {
            for edge in function[source].exit.edges.iter_mut().filter(|edge| edge.block == header) {
                edge.block = preheader;
                edge.args.retain(|_| only.is_none());
            }
        }
        let params = function[header].params.clone().into_iter();
        let args =
            only.unwrap_or_else(|| params.map(|param| function.add_param(preheader, function[param].ty)).collect());
        function[preheader].exit = Exit::jump(Edge { block: header, args }, function[header].exit.loc);
    }
    sort_blocks(function);
    !loops.all.is_empty()
}
