//! Turns scopes that may rest on each other in circles into an ordered list without any.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::footprint::{Scope, ScopeId, ScopeKind};

/// Merges each circle into one scope, and drops what no root needs. Returns the scopes, each after
/// those that it rests on, and the new ids of the roots.
pub fn condense(scopes: Vec<Scope>, roots: &[ScopeId]) -> (Vec<Scope>, Vec<ScopeId>) {
    let mut needed = vec![false; scopes.len()];
    let mut graph = DiGraph::<(), ()>::with_capacity(scopes.len(), 0);
    scopes.iter().for_each(|_| _ = graph.add_node(()));
    let mut pending = roots.to_vec();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut needed[id.0 as usize], true) {
            for base in &scopes[id.0 as usize].rests_on {
                graph.add_edge(NodeIndex::new(id.0 as usize), NodeIndex::new(base.0 as usize), ());
                pending.push(*base);
            }
        }
    }

    let mut scopes: Vec<Option<Scope>> = scopes.into_iter().map(Some).collect();
    let mut renamed: Vec<Option<ScopeId>> = vec![None; scopes.len()];
    let mut ordered = Vec::new();
    for circle in kosaraju_scc(&graph).into_iter().filter(|circle| needed[circle[0].index()]) {
        let mut members: Vec<Scope> =
            circle.iter().filter_map(|node| scopes[node.index()].take()).collect();
        // Explanations name the runner or the test rather than a module in a circle with it.
        members.sort_by_key(|it| (it.kind != ScopeKind::Runner, it.kind, it.name.clone()));
        let Some(mut merged) = members.into_iter().reduce(|mut merged, member| {
            merged.inputs.extend(member.inputs);
            merged.rests_on.extend(member.rests_on);
            merged
        }) else {
            continue;
        };
        merged.rests_on = merged.rests_on.iter().filter_map(|id| renamed[id.0 as usize]).collect();
        merged.rests_on.sort();
        merged.rests_on.dedup();
        merged.inputs.sort();
        merged.inputs.dedup();
        let is_named =
            matches!(merged.kind, ScopeKind::Command | ScopeKind::Test | ScopeKind::Loading);
        let id = if !is_named && merged.inputs.is_empty() && merged.rests_on.len() <= 1 {
            merged.rests_on.pop()
        } else {
            ordered.push(merged);
            Some(ScopeId(ordered.len() as u64 - 1))
        };
        for node in circle {
            renamed[node.index()] = id;
        }
    }
    let roots = roots.iter().map(|id| renamed[id.0 as usize].expect("tests and commands are kept"));
    (ordered, roots.collect())
}
