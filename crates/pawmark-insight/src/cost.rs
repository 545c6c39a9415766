//! How much test time an edit costs.

use crate::suite::Suite;

/// For each item: the seconds of all tests that depend on it, by inheritance too.
pub fn of_items(suite: &Suite) -> Vec<f64> {
    let mut costs = vec![0.0; suite.items.len()];
    // Chains of inheritance are as long as the suite, so tests go through them 64 at a time.
    for tests in suite.tests.chunks(64) {
        let (mut nodes, mut items) = (vec![0u64; suite.nodes.len()], vec![0u64; costs.len()]);
        let mut sums = [[0.0; 256]; 8];
        for (bit, test) in tests.iter().enumerate() {
            nodes[test.node as usize] |= 1 << bit;
            for byte in (0..256).filter(|byte| byte >> (bit % 8) & 1 == 1) {
                sums[bit / 8][byte] += test.seconds;
            }
        }
        for (at, node) in suite.nodes.iter().enumerate().rev() {
            let dependants = nodes[at];
            if dependants != 0 {
                node.bases.iter().for_each(|base| nodes[*base as usize] |= dependants);
                node.items.iter().for_each(|item| items[*item as usize] |= dependants);
            }
        }
        for (cost, dependants) in costs.iter_mut().zip(items).filter(|it| it.1 != 0) {
            let bytes = dependants.to_le_bytes().into_iter().zip(&sums);
            *cost += bytes.map(|(byte, sums)| sums[usize::from(byte)]).sum::<f64>();
        }
    }
    costs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dependant_counts_once() {
        let tests: Vec<_> = (0..100).map(|at| (f64::from(at), vec![format!("{at}")])).collect();
        let mut suite = Suite::of(&tests);
        for (at, node) in suite.nodes.iter_mut().enumerate().skip(1) {
            node.bases = vec![0, at as u32 - 1];
        }
        let expected: Vec<f64> = (0..100).map(|at| f64::from((at..100).sum::<u32>())).collect();
        assert_eq!(of_items(&suite), expected);
    }
}
